#include "trace/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ptk {
namespace {

/// 73 years: Unix time fits, and so does the sum of any four.
constexpr uint64_t longest_ns = uint64_t{1} << 61;

uint64_t between(int64_t begin_ns, int64_t end_ns) {
    return static_cast<uint64_t>(end_ns) - static_cast<uint64_t>(begin_ns);
}

}  // namespace

void InputLimit::refuse() const {
    throw PastLimit(fmt::format("it has more than {} {}", fmt::group_digits(most), what));
}

void TimeGuard::add_time(int64_t at_ns) {
    if (at_ns == no_time) return;
    first_ns_ = std::min(first_ns_, at_ns);
    last_ns_ = std::max(last_ns_, at_ns);
    if (between(first_ns_, last_ns_) > longest_ns) throw PastLimit("it has times that are more than 73 years apart");
}

void TimeGuard::add_duration(int64_t begin_ns, int64_t end_ns) {
    total_ns_ += between(begin_ns, end_ns);
    if (total_ns_ > longest_ns) throw PastLimit("it has durations that add up to more than 73 years");
}

int64_t TimeGuard::add(const EventSet& events) {
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = no_time;
    for (const Event& event : events.events) {
        first_ns = std::min(first_ns, event.begin_ns);
        last_ns = std::max(last_ns, event.end_ns);
        add_duration(event.begin_ns, event.end_ns);
    }
    if (!events.events.empty()) add_time(first_ns);
    add_time(last_ns);
    for (const Mark& mark : events.marks) add_time(mark.at_ns);
    for (const EventDetail& detail : events.details) {
        add_time(detail.launch_ns);
        add_time(detail.submit_ns);
    }
    return last_ns;
}

void TimeGuard::on_step(const Catalog& catalog, const Step& step) {
    for (const int64_t at_ns : {step.begin_ns, step.end_ns, step.ready_ns}) add_time(at_ns);
    // From the step's start to its last event's end covers both its window and its backlog.
    add_duration(step.begin_ns, std::max(step.end_ns, add(step)));
    has_passed_any_ = true;
    next_.on_step(catalog, step);
}

void TimeGuard::on_unattributed(const Catalog& catalog, const EventSet& events) {
    add(events);
    has_passed_any_ = true;
    next_.on_unattributed(catalog, events);
}

}  // namespace ptk
