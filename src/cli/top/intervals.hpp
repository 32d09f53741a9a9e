// What `top` knows of each engine.
#pragma once

#include <memory>
#include <utility>

#include "analysis/report/analyzer.hpp"
#include "output/monitoring/top_view.hpp"
#include "trace/live/watching/watcher.hpp"

namespace ptk {

/// Analyses an engine's steps, one interval at a time.
class Intervals : public Sink {
public:
    static Intervals& of(const Engine& engine) { return static_cast<Intervals&>(*engine.sink); }

    void on_step(const Catalog& catalog, const Step& step) override { analyzer_->on_step(catalog, step); }
    void on_unattributed(const Catalog& catalog, const EventSet& events) override {
        analyzer_->on_unattributed(catalog, events);
    }
    void on_summary(const Catalog& catalog, const Summary& summary) override {
        analyzer_->on_summary(catalog, summary);
    }

    /// The first interval begins at the first call. What the rings held by then may be hours old.
    void start(Engine& engine) {
        if (sampled_ns_ == no_time) next(engine);
    }

    EngineView next(Engine& engine) {
        const Summary summary = engine.summary();
        on_summary(engine.catalog, summary);
        Report report = std::exchange(analyzer_, new_analyzer(analyzer_->history()))->finish();
        const bool stale = report.lanes.empty();
        if (!stale) report_ = std::make_shared<Report>(std::move(report));
        EngineView view{engine.name, engine.gone_ns.has_value(),   sample(engine), report_,
                        stale,       engine.reader.has_open_step()};
        for (const auto& [name, count] : summary.losses) view.losses += count;
        // One that is over within a blink is not worth showing.
        constexpr int64_t shortest_prompt_ns = 200'000'000;
        const Step* prompt = engine.reader.running_prompt();
        if (prompt != nullptr && sampled_ns_ - prompt->begin_ns >= shortest_prompt_ns)
            view.prompt = PromptView{prompt->input_tokens, sampled_ns_ - prompt->begin_ns};
        return view;
    }

private:
    static std::unique_ptr<Analyzer> new_analyzer(Analyzer::History history) {
        return std::make_unique<Analyzer>(AnalysisOptions{.most_records = 100'000}, std::move(history));
    }

    Throughput sample(Engine& engine) {
        const MetricSet* metrics = Watcher::read_metrics(engine);
        const Throughput earlier = std::exchange(totals_, metrics != nullptr ? Throughput::of(*metrics) : totals_);
        const int64_t earlier_ns = std::exchange(sampled_ns_, monotonic_ns());
        // For an instant, a step's progress has been taken back and its tokens are not yet counted.
        totals_.prompt_tokens = std::max(totals_.prompt_tokens, earlier.prompt_tokens);
        const double seconds = earlier_ns == no_time ? 0 : static_cast<double>(sampled_ns_ - earlier_ns) / 1e9;
        Throughput rates = totals_.per_second_since(earlier, seconds);
        // Tokens that come all at once took the whole of their step, and not this interval alone.
        if (rates.prompt_tokens != 0 && silent_since_ns_ != no_time) {
            rates.prompt_tokens *=
                seconds * 1e9 / static_cast<double>(sampled_ns_ - std::min(silent_since_ns_, earlier_ns));
        }
        const Step* prompt = engine.reader.running_prompt();
        silent_since_ns_ = prompt != nullptr && totals_.step_progress_tokens == 0 ? prompt->begin_ns : no_time;
        return rates;
    }

    std::unique_ptr<Analyzer> analyzer_ = new_analyzer({});
    std::shared_ptr<const Report> report_;
    Throughput totals_;
    int64_t sampled_ns_ = no_time;
    /// The begin of a prompt's step that was running at the last sample, and showed no progress.
    int64_t silent_since_ns_ = no_time;
};

}  // namespace ptk
