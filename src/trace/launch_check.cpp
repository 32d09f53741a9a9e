#include "trace/launch_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/devices/cuda_names.hpp"
#include "core/devices/stream_order.hpp"

namespace ptk {
namespace {

/// A skewed clock moves all of a device's work. One op that is this far out on its own was mistimed.
constexpr int64_t lone_error_ns = 1'000'000;
constexpr int64_t most_shift_ns = int64_t{3600} * 1'000'000'000;
constexpr int64_t least_noted_shift_ns = 100'000;

}  // namespace

void LaunchCheck::gather(const Catalog& catalog, const EventSet& events) {
    for (size_t i = is_device_wait_.size(); i < catalog.sites.size(); ++i) {
        is_device_wait_.push_back(catalog.sites[i].line == Line::sync && waits_for_whole_device(catalog.sites[i].name));
    }
    for (size_t i = queues_.size(); i < catalog.tracks.size(); ++i) {
        const Track& track = catalog.tracks[i];
        queues_.push_back(
            {track.is_device() ? devices_.try_emplace(track.device, devices_.size()).first->second : no_index});
    }
    waits_.clear();
    ops_.reserve(events.events.size());
    for (uint32_t i = 0; i < events.events.size(); ++i) {
        const Event& event = events.events[i];
        if (const uint32_t device = queues_[event.track].device; device != no_index) {
            if (event.detail != no_index && events.details[event.detail].launch_ns != no_time)
                ops_.push_back({device, 0, i});
        } else if (is_device_wait_[event.site] && event.flags == 0) {
            waits_.push_back({event.begin_ns, event.end_ns});
        }
    }
    // Such a call does not say which device it waited for.
    if (std::ranges::any_of(ops_, [&](const Op& op) { return op.device != ops_[0].device; })) waits_.clear();
    std::ranges::sort(waits_, {}, &Wait::begin_ns);
    for (Op& op : ops_) {
        const int64_t submit_ns = events.details[events.events[op.event].detail].submit_ns;
        op.wait = submit_ns == no_time
                      ? waits_.size()
                      : std::ranges::lower_bound(waits_, submit_ns, {}, &Wait::begin_ns) - waits_.begin();
    }
}

/// The work of one device between two waits for it.
void LaunchCheck::check_batch(const EventSet& events, std::span<Op> ops) {
    int64_t least_ns = INT64_MIN;
    int64_t most_ns = INT64_MAX;
    int64_t queued_ns = INT64_MIN;
    size_t early = 0;
    for (Op& op : ops) {
        const Event& event = events.events[op.event];
        // An engine that reports its own buffers takes one time, after its submit call. A thread that lost its CPU
        // meanwhile finds the work long begun.
        const EventDetail& detail = events.details[event.detail];
        const bool is_after_call = detail.launch_ns == detail.submit_ns;
        op.least_shift_ns =
            (is_after_call ? std::min(step_begin_ns_.value_or(event.begin_ns), detail.launch_ns) : detail.launch_ns) -
            event.begin_ns;
        if (op.wait != waits_.size()) op.most_shift_ns = waits_[op.wait].end_ns - event.end_ns;
        least_ns = std::max(least_ns, op.least_shift_ns);
        most_ns = std::min(most_ns, op.most_shift_ns);
        early += op.least_shift_ns > device_time_slack_ns ? 1 : 0;
        // It stays behind the work that was ahead of it.
        if (const Queue& queue = queues_[event.track]; queue.end_ns != no_time && event.begin_ns >= queue.end_ns) {
            queued_ns = std::max(queued_ns, queue.end_ns - event.begin_ns + queue.shift_ns);
        }
    }
    const bool is_lone = early == 1 && least_ns > lone_error_ns && ops.size() > 2;
    const int64_t wanted_ns = least_ns > device_time_slack_ns   ? std::max(least_ns, queued_ns)
                              : most_ns < -device_time_slack_ns ? most_ns
                                                                : std::max<int64_t>(queued_ns, 0);
    const bool fits = !is_lone && std::abs(wanted_ns) <= most_shift_ns && wanted_ns - device_time_slack_ns <= most_ns &&
                      wanted_ns + device_time_slack_ns >= std::max(least_ns, queued_ns);
    const int64_t shift_ns = fits ? wanted_ns : 0;
    largest_shift_ns_ = std::max(largest_shift_ns_, std::abs(shift_ns));
    for (const Op& op : ops) {
        if (!fits && (op.least_shift_ns > device_time_slack_ns || op.most_shift_ns < -device_time_slack_ns)) {
            changes_.push_back({op.event, std::nullopt});
            continue;
        }
        if (shift_ns != 0) changes_.push_back({op.event, shift_ns});
        const Event& event = events.events[op.event];
        Queue& queue = queues_[event.track];
        queue = {queue.device, std::max(queue.end_ns, event.end_ns), shift_ns};
    }
}

void LaunchCheck::check(const Catalog& catalog, const EventSet& events) {
    changes_.clear();
    ops_.clear();
    if (events.details.empty()) return;
    gather(catalog, events);
    const auto batch_of = [](const Op& op) { return std::pair{op.device, op.wait}; };
    if (!std::ranges::is_sorted(ops_, {}, batch_of)) std::ranges::sort(ops_, {}, batch_of);
    for (auto first = ops_.begin(), end = first; first != ops_.end(); first = end) {
        end = std::ranges::upper_bound(first, ops_.end(), batch_of(*first), {}, batch_of);
        check_batch(events, {first, end});
    }
}

size_t LaunchCheck::apply(EventSet& events) {
    for (const Change& change : changes_) {
        Event& event = events.events[change.event];
        event.begin_ns += change.shift_ns.value_or(0);
        event.end_ns += change.shift_ns.value_or(0);
        if (!change.shift_ns) event.site = no_index;
    }
    const size_t count = std::erase_if(events.events, [](const Event& event) { return event.site == no_index; });
    dropped_ += count;
    return count;
}

void LaunchCheck::on_step(const Catalog& catalog, const Step& step) {
    step_begin_ns_ = step.begin_ns;
    check(catalog, step);
    const auto allowed = allowed_share_ * static_cast<double>(ops_.size());
    // One step can be all of a huge trace, and the sink needs room to work on it.
    if (constexpr size_t most_kept = 1 << 16; ops_.capacity() > most_kept) std::vector<Op>{}.swap(ops_);
    if (changes_.empty()) return next_.on_step(catalog, step);
    Step changed = step;
    // It was taken from the start of the first op.
    if (changed.ready_ns != no_time) changed.ready_ns += changes_.front().shift_ns.value_or(0);
    if (static_cast<double>(apply(changed)) > allowed && !std::exchange(changed.incomplete, true)) ++spoiled_steps_;
    next_.on_step(catalog, changed);
}

void LaunchCheck::on_unattributed(const Catalog& catalog, const EventSet& events) {
    step_begin_ns_.reset();
    check(catalog, events);
    if (changes_.empty()) return next_.on_unattributed(catalog, events);
    EventSet changed = events;
    apply(changed);
    next_.on_unattributed(catalog, changed);
}

void LaunchCheck::on_summary(const Catalog& catalog, const Summary& summary) {
    Summary whole = summary;
    if (dropped_ != 0) whole.losses[std::string{name_of(Loss::invalid_timestamp)}] += dropped_;
    for (std::string& note : notes()) whole.notes.push_back(std::move(note));
    next_.on_summary(catalog, whole);
}

std::vector<std::string> LaunchCheck::notes() const {
    std::vector<std::string> notes;
    if (largest_shift_ns_ >= least_noted_shift_ns) {
        notes.push_back(
            fmt::format("A device's clock was out of step with the host's by {:.3f} ms or more. Its work was moved to "
                        "fit its launches, so the ops' times hold, but `gap` and `sync` are less certain.",
                        static_cast<double>(largest_shift_ns_) / 1e6));
    }
    if (spoiled_steps_ != 0) {
        notes.push_back(
            fmt::format("In no ledger: {} step{} with device work that is timed before its launch, or after a wait "
                        "for it had returned.",
                        spoiled_steps_, spoiled_steps_ == 1 ? "" : "s"));
    }
    return notes;
}

}  // namespace ptk
