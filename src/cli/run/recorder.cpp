#include "cli/run/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ptk {
namespace {

/// A run may last for months.
constexpr size_t most_step_records = 100'000;

}  // namespace

Replacement create_default_recording() {
    for (int number = 1;; ++number) {
        const std::string path = number == 1 ? "pertoken.ptk" : fmt::format("pertoken-{}.ptk", number);
        if (std::optional<Replacement> file = start_new_recording(path)) return std::move(*file);
    }
}

Recorder::Recorder(std::optional<File> file) : analyzer_({.most_records = most_step_records}) {
    if (file) writer_.emplace(std::move(*file));
}

template <class Write>
void Recorder::record(Write&& write) {
    if (!writer_) return;
    try {
        write(*writer_);
    } catch (const Error& error) {
        failure_ = error.what();
        writer_.reset();
    }
}

void Recorder::on_step(const Catalog& catalog, const Step& step) {
    has_steps_ = true;
    const auto moves_memory = [&](const Event& event) {
        return event.shape != no_index && catalog.sites[event.site].line == Line::op &&
               device_of(catalog.tracks[event.track]) == "cpu";
    };
    has_cpu_bytes_ = has_cpu_bytes_ || (!step.shapes.empty() && std::ranges::any_of(step.events, moves_memory));
    analyzer_.on_step(catalog, step);
    record([&](Sink& writer) { writer.on_step(catalog, step); });
}

void Recorder::on_unattributed(const Catalog& catalog, const EventSet& events) {
    analyzer_.on_unattributed(catalog, events);
    record([&](Sink& writer) { writer.on_unattributed(catalog, events); });
}

void Recorder::on_summary(const Catalog& catalog, const Summary& summary) {
    analyzer_.on_summary(catalog, summary);
    record([&](Sink& writer) { writer.on_summary(catalog, summary); });
}

void Recorder::flush() {
    record([](RecordingWriter& writer) { writer.flush(); });
}

Report Recorder::finish() {
    record([](RecordingWriter& writer) { writer.finish(); });
    Report report = analyzer_.finish();
    if (report.total_steps > report.steps.size()) {
        report.summary.notes.push_back(
            fmt::format("The quantiles are those of the last {} steps; the totals cover all.", report.steps.size()));
    }
    return report;
}

}  // namespace ptk
