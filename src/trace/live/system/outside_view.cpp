#include "trace/live/system/outside_view.hpp"

#include <utility>

#include "core/platform/ticks.hpp"

namespace ptk {

OutsideView::OutsideView(const ProcessState& process, Sink& sink)
    : process_(process),
      cpus_(process.pid, sink),
      sampled_ns_(monotonic_ns()),
      storage_bytes_(storage_bytes_of(process.pid)) {
    catalog_.processes.push_back({.pid = static_cast<uint64_t>(process.pid), .program = process.name});
    catalog_.lanes.push_back({.settings = {{outside_setting, "outside"}}});
    if (process.name.starts_with("llama") || process.name == "ollama")
        catalog_.lanes[0].settings["engine"] = process.name == "ollama" ? "ollama" : "llama.cpp";
    catalog_.unix_offset_ns = unix_ns() - sampled_ns_;
    cpus_.sample(sampled_ns_, 0);
}

bool OutsideView::sample() {
    const std::optional<ProcessState> state = state_of_process(process_.pid);
    if (!state) return false;
    const std::optional<int64_t> bytes_before = std::exchange(storage_bytes_, storage_bytes_of(process_.pid));
    const int64_t ran_ns = state->cpu_ns - std::exchange(process_, *state).cpu_ns;
    Step step;
    step.begin_ns = std::exchange(sampled_ns_, monotonic_ns());
    step.end_ns = sampled_ns_;
    // An idle server still answers health checks.
    constexpr int64_t parts_of_idle = 12;
    const bool has_worked = ran_ns > (step.end_ns - step.begin_ns) / parts_of_idle;
    if (has_worked) busy_ns_ += step.end_ns - step.begin_ns;
    cpus_.sample(sampled_ns_, busy_ns_);
    if (!has_worked) return true;
    if (storage_bytes_ && bytes_before)
        step.marks.push_back({step.end_ns, MarkKind::usage, no_index, {0, 0, *storage_bytes_ - *bytes_before}});
    cpus_.on_step(catalog_, step);
    ++steps_;
    return true;
}

Summary OutsideView::finish() {
    cpus_.finish();
    Summary summary;
    cpus_.add_facts(summary);
    if (steps_ == 0) summary.notes.push_back(process_.name + " was idle. Record it while it serves requests.");
    if (!storage_bytes_) summary.notes.emplace_back("Its reads from storage are shown only to its own user.");
    return summary;
}

}  // namespace ptk
