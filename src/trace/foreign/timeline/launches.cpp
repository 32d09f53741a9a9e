#include "trace/foreign/timeline/launches.hpp"

#include <algorithm>
#include <utility>

namespace ptk::foreign {
namespace {

void link_work(const Timeline& timeline, Launches& launches) {
    const auto key_of = [&](const Span& span) { return std::pair{span.id, timeline.rank_of(span)}; };
    using Entry = std::pair<std::pair<uint32_t, uint32_t>, uint32_t>;  // a call's key and its index
    const auto pid_of = [&](const Entry& entry) -> const std::string& {
        return timeline.rows[timeline.calls[entry.second].row].pid;
    };
    std::vector<Entry> by_id;
    by_id.reserve(timeline.calls.size());
    for (uint32_t index = 0; const Span& call : timeline.calls) {
        if (call.id != no_index) by_id.emplace_back(key_of(call), index);
        ++index;
    }
    if (!std::ranges::is_sorted(by_id)) std::ranges::sort(by_id);

    launches.call_of_work.reserve(timeline.work.size());
    for (const Span& work : timeline.work) {
        const auto same_id = std::ranges::equal_range(by_id, key_of(work), {}, &Entry::first);
        if (same_id.empty()) {
            launches.call_of_work.push_back(no_index);
            ++launches.unlinked;
            continue;
        }
        // Ids repeat in merged files, and a node's id in every run: take the last call that came before the work.
        const auto later = std::ranges::upper_bound(same_id.begin() + 1, same_id.end(), work.begin_ns, {},
                                                    [&](const Entry& e) { return timeline.calls[e.second].begin_ns; });
        const uint32_t call = later[-1].second;
        if (later - 1 != same_id.begin() && pid_of(later[-2]) != pid_of(later[-1])) ++launches.ambiguous;
        launches.call_of_work.push_back(call);
        launches.calls[call].has_work = true;
        launches.calls[call].blocked |= timeline.labels[work.label].blocks_caller;
    }
}

/// Finds the op around each call by comparing their times. Kineto's `External id` cannot be used: it is missing in some
/// versions, and a copy of the correlation id in others.
void find_callers(const Timeline& timeline, Launches& launches) {
    std::vector<std::vector<const Span*>> open_ops(timeline.rows.size());
    std::vector<int64_t> in_call_until(timeline.rows.size(), INT64_MIN);
    const auto close_ops = [&](uint32_t row, int64_t until_ns) {
        auto& open = open_ops[row];
        while (!open.empty() && open.back()->end_ns < until_ns) open.pop_back();
    };

    auto next = timeline.spans.begin();
    auto facts = launches.calls.begin();
    for (const Span& call : timeline.calls) {
        for (; next != timeline.spans.end() && next->begin_ns <= call.begin_ns; ++next) {
            if (timeline.labels[next->label].kind != Kind::framework_op) continue;
            close_ops(next->row, next->begin_ns);
            open_ops[next->row].push_back(&*next);
        }
        close_ops(call.row, call.end_ns);
        const Label& label = timeline.labels[call.label];
        if (label.kind == Kind::node) {
            facts->op_label = call.label;
        } else {
            if (!open_ops[call.row].empty()) facts->op_label = open_ops[call.row].back()->label;
            int64_t& until_ns = in_call_until[call.row];
            facts->nested = call.begin_ns < until_ns && call.end_ns <= until_ns;
            if (!facts->nested && label.site.line != Line::host) until_ns = call.end_ns;
        }
        ++facts;
    }
}

}  // namespace

Launches link_launches(const Timeline& timeline) {
    Launches launches;
    launches.calls.resize(timeline.calls.size());
    link_work(timeline, launches);
    find_callers(timeline, launches);
    return launches;
}

}  // namespace ptk::foreign
