// What `pertoken top` shows.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/report.hpp"
#include "core/metrics/metric_set.hpp"
#include "output/text/terminal.hpp"
#include "trace/live/watching/engine_name.hpp"

namespace ptk {

/// An engine's totals, or how fast they rise.
struct Throughput {
    double output_tokens = 0;
    double prompt_tokens = 0;
    /// False for an engine that has never told of a token, in or out. Its rates are unknown, not 0.
    bool has_tokens = false;
    /// These two are as they are now, and no rates. The first is in `prompt_tokens`, though its step has not ended.
    double step_progress_tokens = 0;
    std::optional<double> waiting_requests;
    bool has_reads = false;
    double reads = 0;
    double failed_reads = 0;
    double read_bytes = 0;

    /// From the metrics of a live engine. Drafts are left out.
    static Throughput of(const MetricSet& metrics);
    Throughput per_second_since(const Throughput& earlier, double seconds) const;
};

/// A step with a prompt, that is running now.
struct PromptView {
    uint32_t tokens = 0;
    int64_t elapsed_ns = 0;
};

struct EngineView {
    EngineName name;
    bool ended = false;
    Throughput rates;
    /// Of the latest interval that had steps, if any has had.
    std::shared_ptr<const Report> report;
    bool stale = false;  ///< the report is of an earlier interval
    bool in_step = false;
    uint64_t losses = 0;
    std::optional<PromptView> prompt;
};

/// A table of the engines, and then each in detail.
std::string top_screen(const std::vector<EngineView>& engines, const Terminal& terminal);

/// A line of name=value pairs.
std::string top_line(const EngineView& engine);

}  // namespace ptk
