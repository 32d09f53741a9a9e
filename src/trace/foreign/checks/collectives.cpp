#include "trace/foreign/checks/collectives.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "core/devices/stream_order.hpp"

namespace ptk::foreign {
namespace {

struct CollectiveRun {
    int64_t end_ns;
    int64_t ns;
    uint32_t work;
    uint32_t rank;
};
/// Sorted by end.
using CollectiveRuns = std::vector<CollectiveRun>;

/// Whether they ended together, for their length.
bool are_counterparts(const CollectiveRun& a, const CollectiveRun& b, int64_t offset_ns = 0) {
    constexpr int64_t parts = 20;
    const int64_t shorter_ns = std::min(a.ns, b.ns);
    return std::abs(a.end_ns - offset_ns - b.end_ns) <=
           std::min(shorter_ns, std::max(device_time_slack_ns, shorter_ns / parts));
}

const CollectiveRun& nearest(const CollectiveRuns& runs, int64_t end_ns) {
    const auto next = std::ranges::lower_bound(runs, end_ns, {}, &CollectiveRun::end_ns);
    if (next == runs.end()) return runs.back();
    return next != runs.begin() && end_ns - next[-1].end_ns < next->end_ns - end_ns ? next[-1] : *next;
}

/// How far a rank's clock is ahead of the reference's. Ranks on one machine have one clock; for the others, it tries
/// pairing the kernels in order and by nearness, and takes whatever matches most.
int64_t clock_offset(const CollectiveRuns& own, const CollectiveRuns& reference) {
    const auto median = [](std::vector<int64_t>& values) {
        std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
        return values[values.size() / 2];
    };
    std::vector<int64_t> in_order, by_nearness;
    for (size_t i = 0; i < own.size(); ++i) {
        if (i < reference.size()) in_order.push_back(own[i].end_ns - reference[i].end_ns);
        by_nearness.push_back(own[i].end_ns - nearest(reference, own[i].end_ns).end_ns);
    }
    const auto matches = [&](int64_t offset_ns) {
        const auto count = std::ranges::count_if(own, [&](const CollectiveRun& run) {
            return are_counterparts(run, nearest(reference, run.end_ns - offset_ns), offset_ns);
        });
        // An offset always makes the pair match that it was taken from.
        return offset_ns == 0 ? count : count - 1;
    };
    return std::ranges::max({int64_t{0}, median(by_nearness), median(in_order)}, {}, matches);
}

void add_waits(const Timeline& timeline, std::span<const CollectiveRun> group, Collectives& found) {
    if (group.size() < 2) return;
    found.matched += group.size();
    const CollectiveRun& last = *std::ranges::min_element(group, {}, &CollectiveRun::ns);
    for (const CollectiveRun& run : group) {
        if (run.ns > last.ns) found.waits[run.work] = {run.ns - last.ns, timeline.ranks[last.rank].number.value_or(0)};
    }
}

}  // namespace

Collectives match_collectives(const Timeline& timeline, const std::vector<bool>& is_mistimed) {
    Collectives found;
    if (!timeline.is_distributed()) return found;
    std::map<uint32_t, CollectiveRuns> by_rank;
    for (uint32_t i = 0; i < timeline.work.size(); ++i) {
        const Span& work = timeline.work[i];
        const Label& label = timeline.labels[work.label];
        if (label.kind != Kind::kernel || label.site.line != Line::comm || is_mistimed[i]) continue;
        by_rank[timeline.rank_of(work)].push_back(
            {work.end_ns, work.end_ns - work.begin_ns, i, timeline.rank_of(work)});
        ++found.kernels;
    }
    for (auto& [rank, runs] : by_rank) std::ranges::sort(runs, {}, &CollectiveRun::end_ns);

    std::map<std::string_view, CollectiveRuns> by_name;
    for (const auto& [rank, runs] : by_rank) {
        const int64_t offset_ns = clock_offset(runs, by_rank.begin()->second);
        for (CollectiveRun run : runs) {
            run.end_ns -= offset_ns;
            by_name[timeline.labels[timeline.work[run.work].label].site.name].push_back(run);
        }
    }
    std::vector<size_t> group_of_rank(timeline.ranks.size());
    size_t group = 0;
    for (auto& [name, runs] : by_name) {
        std::ranges::sort(runs, {}, &CollectiveRun::end_ns);
        for (auto first = runs.begin(), end = first; first != runs.end(); first = end) {
            ++group;
            do {
                group_of_rank[end->rank] = group;
            } while (++end != runs.end() && group_of_rank[end->rank] != group && are_counterparts(end[-1], *end));
            add_waits(timeline, {first, end}, found);
        }
    }
    return found;
}

}  // namespace ptk::foreign
