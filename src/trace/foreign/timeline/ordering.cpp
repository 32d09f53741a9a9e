#include "trace/foreign/timeline/ordering.hpp"

#include <algorithm>
#include <tuple>

namespace ptk::foreign {
namespace {

constexpr int64_t hour_ns = int64_t{3600} * 1'000'000'000;

/// Kineto writes 0, or less, for a time that it did not get, among events that are days or decades later.
void drop_zeroed_times(Timeline& timeline) {
    const auto lists = timeline.lists();
    int64_t first_ns = INT64_MAX;
    for (const Spans* list : lists) {
        const auto first = std::ranges::find_if(*list, [](const Span& span) { return span.begin_ns > 0; });
        if (first != list->end()) first_ns = std::min(first_ns, first->begin_ns);
    }
    if (first_ns == INT64_MAX || first_ns < hour_ns) return;
    const auto is_zeroed = [&](const Span& span) {
        return span.begin_ns <= 0 && timeline.labels[span.label].kind != Kind::plain;
    };
    for (Spans* list : lists) {
        if (list->empty() || list->front().begin_ns > 0) continue;
        if (const size_t dropped = std::erase_if(*list, is_zeroed)) {
            timeline.losses[std::string{name_of(Loss::invalid_timestamp)}] += dropped;
        }
    }
}

}  // namespace

/// Ties are settled by content, so that the order of the file changes nothing.
void sort_spans(const Timeline& timeline, Spans& spans) {
    const auto before = [&](const Span& a, const Span& b) {
        if (a.begin_ns != b.begin_ns) return a.begin_ns < b.begin_ns;
        const Site& first = timeline.labels[a.label].site;
        const Site& second = timeline.labels[b.label].site;
        return std::tie(b.end_ns, timeline.rows[a.row], first.tensor, a.id, first.name) <
               std::tie(a.end_ns, timeline.rows[b.row], second.tensor, b.id, second.name);
    };
    if (!std::ranges::is_sorted(spans, before)) std::ranges::sort(spans, before);
}

int64_t sort_and_align(Timeline& timeline) {
    const auto lists = timeline.lists();
    for (Spans* list : lists) sort_spans(timeline, *list);
    drop_zeroed_times(timeline);
    int64_t shift_ns = 0;
    for (const Spans* list : lists) {
        if (!list->empty()) shift_ns = std::max(shift_ns, -list->front().begin_ns);
    }
    if (shift_ns == 0) return 0;
    for (Spans* list : lists) {
        for (Span& span : *list) {
            span.begin_ns += shift_ns;
            span.end_ns += shift_ns;
        }
    }
    return shift_ns;
}

}  // namespace ptk::foreign
