#include "fuzz/consumers.hpp"

#include <numeric>

#include "analysis/diff/gate.hpp"
#include "core/metrics/prometheus.hpp"
#include "fuzz/well_formed.hpp"
#include "output/diff/forms.hpp"
#include "output/export/csv.hpp"
#include "output/export/perfetto.hpp"
#include "output/html/page.hpp"
#include "output/json/report.hpp"
#include "output/monitoring/otlp.hpp"
#include "output/text/report.hpp"
#include "support/made_up_events.hpp"
#include "trace/error.hpp"
#include "trace/input/input.hpp"
#include "trace/recording/writer.hpp"

namespace ptk::fuzz {
namespace {

using Output = Choices::Output;
using Source = std::function<void(Sink&)>;

/// Holds a source to what model.hpp promises.
class Checked : public Sink {
public:
    explicit Checked(Sink& next) : next_(next) {}

    void on_step(const Catalog& catalog, const Step& step) override {
        require(step.lane < catalog.lanes.size() && step.begin_ns <= step.end_ns, "a step is sound");
        for (const CountValue& each : step.counts) require(each.count < catalog.counts.size(), "a count is named");
        check(catalog, step);
        next_.on_step(catalog, step);
    }
    void on_unattributed(const Catalog& catalog, const EventSet& events) override {
        check(catalog, events);
        next_.on_unattributed(catalog, events);
    }
    void on_summary(const Catalog& catalog, const Summary& summary) override {
        ended = true;
        next_.on_summary(catalog, summary);
    }

    bool ended = false;

private:
    void check(const Catalog& catalog, const EventSet& set) {
        ended = false;
        for (const Event& event : set.events) {
            require(event.begin_ns <= event.end_ns && event.site < catalog.sites.size() &&
                        event.track < catalog.tracks.size() &&
                        (event.shape == no_index || event.shape < set.shapes.size()) &&
                        (event.detail == no_index || event.detail < set.details.size()),
                    "an event is sound");
        }
    }

    Sink& next_;
};

/// False if the input was refused.
bool feed(const Source& source, Sink& sink) {
    Checked checked{sink};
    try {
        source(checked);
    } catch (const Error&) {
        return false;
    }
    require(checked.ended, "a summary comes last");
    return true;
}

void check_ledger(const StepRecord& record, const Ledger& ledger) {
    const auto sum = [](const auto& times) { return std::accumulate(times.begin(), times.end(), int64_t{0}); };
    require(sum(ledger.lines) == record.window.wall_ns(), "the ledger sums to the window");
    for (const int64_t ns : ledger.lines) require(ns >= 0, "no line is negative");
    for (const int64_t ns : ledger.shares) require(ns >= 0, "no share is negative");
    require(sum(ledger.shares) <= record.window.wall_ns(), "the shares fit the window");
}

void compare_with_itself(const Report& report, const StepBatches& batches, const KeptSteps& kept, Choices choices) {
    Diff diff;
    try {
        const RunFigures run = figures_of("run", report, batches, static_cast<Grouping>(choices.grouping()));
        diff = compare({run}, std::vector(choices.in_full() ? 1 : 2, run));
        diff.gates = check_gates(diff, {parse_gate("5%")});
    } catch (const Error&) {
        return;  // There is nothing to compare.
    }
    require(!diff.failed(), "a run is no regression of itself");
    require_json(json_diff(diff));
    require_plain_text(text_diff(diff, 3, {}));
    require_plain_text(markdown_diff(diff, 3));
    const std::string side = diff_page_run({"run", "command"}, report, kept);
    require_page(diff_page(diff, side, side));
}

void report(Choices choices, const Source& source) {
    KeptSteps kept;
    StepBatches batches;
    const Output output = choices.output();
    const auto observe = [&](const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger) {
        check_ledger(record, ledger);
        if (output == Output::html || output == Output::diff) kept.add(catalog, step, record);
        if (output == Output::diff) batches.add(step, record, ledger);
    };
    Analyzer analyzer{{.range = choices.one_step() ? StepRange{1, 1} : StepRange{},
                       .keep_detail = choices.one_step(),
                       .observe = observe}};
    if (!feed(source, analyzer)) return;
    const Report made = analyzer.finish();
    const bool full = choices.in_full();
    const ReportOptions options{.grouping = static_cast<Grouping>(choices.grouping()),
                                .full = full,
                                .steps = full,
                                .requests = full,
                                .slow = full,
                                .reads = full};
    if (output == Output::json) {
        std::string json;
        write_json_report(made, options, [&](std::string_view part) { json += part; });
        require_json_report(json);
    } else if (output == Output::text) {
        require_plain_text(text_report(made, options, {}));
        if (!made.requests.empty()) require_plain_text(text_report(made, {.request = made.requests.size() - 1}, {}));
    } else if (output == Output::html) {
        require_page(report_page({"run", "command"}, made, kept));
    } else {
        compare_with_itself(made, batches, kept, choices);
    }
}

void export_as(Choices choices, const Source& source, decltype(&perfetto_trace) make,
               void (*require_format)(std::string_view)) {
    std::string bytes;
    const auto exporter =
        make(choices.one_step() ? StepRange{1, 2} : StepRange{}, [&](std::string_view part) { bytes += part; });
    if (!feed(source, *exporter)) return;
    exporter->finish();
    exporter->remarks();
    require_format(bytes);
}

void record_and_read_back(const Source& source) {
    made_up::Collected given;
    if (!feed(source, given)) return;
    const std::string path = scratch_file("again.ptk", "");
    RecordingWriter writer{File::replace(path)};
    for (const Step& step : given.steps) writer.on_step(given.catalog, step);
    writer.on_summary(given.catalog, given.summary);
    writer.finish();
    made_up::Collected back;
    read_input(path, {}, back);
    require(back.summary.losses == given.summary.losses && back.steps.size() == given.steps.size() &&
                back.catalog.sites == given.catalog.sites,
            "what is recorded is read back", back.summary.notes.empty() ? "" : back.summary.notes.back());
}

}  // namespace

void consume(Choices choices, const Source& source) {
    switch (choices.output()) {
        case Output::perfetto:
            return export_as(choices, source, perfetto_trace, require_protobuf);
        case Output::steps_csv:
            return export_as(choices, source, steps_csv, require_csv);
        case Output::ops_csv:
            return export_as(choices, source, ops_csv, require_csv);
        case Output::recording:
            return record_and_read_back(source);
        default:
            return report(choices, source);
    }
}

void consume_file(Choices choices, std::string_view bytes) {
    const std::string path = scratch_file("input", bytes);
    consume(choices, [&](Sink& sink) { read_input(path, {.step_on = choices.step_on()}, sink); });
}

void consume_metrics(const MetricSet& metrics) {
    PrometheusWriter writer;
    const Label service{"service", "engine"};
    writer.add(metrics, {&service, 1});
    Text text;
    writer.finish(text);
    require(text.view().empty() || text.view().ends_with('\n'), "a scrape is whole", text.view());
    std::string request;
    const TimedSet timed{&metrics, 1};
    add_otlp_resource(request, {}, {&timed, 1}, Temporality::cumulative, 2);
    require_protobuf(request);
}

}  // namespace ptk::fuzz
