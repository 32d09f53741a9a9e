// What every export shares: choosing the steps, working out their ledgers, and passing the bytes on in blocks.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/ledger/ledger.hpp"
#include "analysis/ledger/window.hpp"
#include "analysis/report/analyzer.hpp"
#include "core/base/text.hpp"
#include "trace/model.hpp"

namespace ptk {

using WriteBytes = std::function<void(std::string_view)>;

/// Streams a source into a file format. Of the events outside steps, it takes those between two chosen steps, and those
/// beyond an end of the range that is left open.
class Exporter : public Sink {
public:
    Exporter(StepRange range, WriteBytes write) : range_(range), write_(std::move(write)) {}

    void on_step(const Catalog& catalog, const Step& step) final;
    void on_unattributed(const Catalog& catalog, const EventSet& events) final;
    void on_summary(const Catalog& catalog, const Summary& summary) final;

    /// Call it once, after the source's last summary.
    void finish();

    uint64_t total_steps() const { return total_steps_; }
    /// The input's notes and losses, a sentence each.
    std::vector<std::string> remarks() const;

protected:
    virtual void add_step(const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger) = 0;
    virtual void add_unattributed(const Catalog& catalog, const EventSet& events) = 0;
    virtual void add_ending(const Catalog& catalog) = 0;

    /// Where to put bytes. Call it again for each row or packet, since each call may flush what was written before.
    Text& out();
    /// When the input's first step or event began, whatever the range.
    int64_t origin_ns() const { return windows_.origin_ns(); }
    /// For an exporter that wants them: the first from its constructor, and the second once, from add_ending().
    void follow_requests() { requests_.emplace(); }
    std::vector<RequestRow> take_requests() {
        return requests_ ? requests_->finish(catalog_).rows : std::vector<RequestRow>{};
    }
    /// The last one.
    const Summary& summary() const { return summary_; }

private:
    void flush();

    StepRange range_;
    WriteBytes write_;
    Text out_;
    WindowTracker windows_;
    LedgerBuilder ledgers_;
    std::optional<RequestTracker> requests_;
    Catalog catalog_;
    Summary summary_;
    uint64_t total_steps_ = 0;
};

}  // namespace ptk
