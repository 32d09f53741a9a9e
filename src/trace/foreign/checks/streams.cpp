#include "trace/foreign/checks/streams.hpp"

#include <algorithm>

#include "core/devices/stream_order.hpp"
#include "trace/foreign/steps/attribution.hpp"

namespace ptk::foreign {
namespace {

/// Keeps the longest series that ran in the order of its launches, and marks the work that contradicts that series.
/// A graph's kernels are passed over, since the streams that they are shown on are the driver's own.
void check_launch_order(const Timeline& timeline, const Launches& launches, std::span<StreamWork> stream) {
    struct Launched {
        const Span* call;
        StreamWork* work;
        uint32_t before = no_index;
    };
    std::vector<Launched> all;
    for (StreamWork& work : stream) {
        const uint32_t index = launches.call_of_work[work.index];
        if (index == no_index) continue;
        const Label& label = timeline.labels[timeline.calls[index].label];
        if (label.launches && !label.launches_graph) all.push_back({&timeline.calls[index], &work});
    }
    const auto launch_ns = [](const Launched& each) { return each.call->begin_ns; };
    if (std::ranges::is_sorted(all, {}, launch_ns)) return;

    std::vector<uint32_t> tails;  // the last of the best series of each length
    for (uint32_t i = 0; i < all.size(); ++i) {
        const auto at =
            std::ranges::upper_bound(tails, launch_ns(all[i]), {}, [&](uint32_t j) { return launch_ns(all[j]); });
        if (at != tails.begin()) all[i].before = at[-1];
        (at == tails.end() ? tails.emplace_back() : *at) = i;
    }
    const Launched* next = nullptr;
    uint32_t kept = tails.back();
    for (uint32_t i = all.size(); i-- > 0;) {
        if (i == kept) {
            next = &all[i];
            kept = next->before;
            continue;
        }
        // Calls that overlap, on two threads, may reach the stream in either order.
        const Span& call = *all[i].call;
        const bool ran_late = kept != no_index && call.end_ns < all[kept].call->begin_ns;
        const bool ran_early = next != nullptr && call.begin_ns > next->call->end_ns;
        if (ran_late || ran_early) all[i].work->is_valid = false;
    }
}

}  // namespace

std::vector<bool> check_streams(Timeline& timeline, const Launches& launches) {
    std::vector<uint32_t> rows;
    rows.reserve(timeline.work.size());
    for (const Span& work : timeline.work) rows.push_back(work.row);
    const Groups by_row{rows, timeline.rows.size()};

    std::vector<bool> is_mistimed(timeline.work.size());
    std::vector<StreamWork> stream;
    for (uint32_t row = 0; row < timeline.rows.size(); ++row) {
        stream.clear();
        stream.reserve(by_row.of(row).size());
        for (const uint32_t i : by_row.of(row)) {
            const Span& work = timeline.work[i];
            stream.push_back({work.begin_ns, work.end_ns, work.id, i});
        }
        check_launch_order(timeline, launches, stream);
        settle_stream(stream);
        for (const StreamWork& work : stream) {
            timeline.work[work.index].begin_ns = work.begin_ns;
            is_mistimed[work.index] = !work.is_valid;
        }
    }
    if (const auto count = std::ranges::count(is_mistimed, true); count != 0) {
        timeline.losses[std::string{name_of(Loss::invalid_timestamp)}] += count;
    }
    return is_mistimed;
}

}  // namespace ptk::foreign
