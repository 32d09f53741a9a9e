#include "trace/foreign/dialects/repeated_ranges.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace ptk::foreign {
namespace {

std::string without_digits(std::string name) {
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    return name;
}

struct Repeats {
    std::vector<uint32_t> labels;
    std::map<uint32_t, uint64_t> count_by_row;
    double ns = 0;
};

}  // namespace

void mark_repeated_ranges(Timeline& timeline) {
    if (!timeline.marks.empty()) return;
    std::map<std::string, Repeats> by_name;
    std::vector<Repeats*> of_label(timeline.labels.size());
    for (uint32_t i = 0; i < timeline.labels.size(); ++i) {
        if (timeline.labels[i].kind != Kind::annotation) continue;
        (of_label[i] = &by_name[without_digits(timeline.labels[i].site.name)])->labels.push_back(i);
    }
    for (const Span& span : timeline.spans) {
        Repeats* const repeats = of_label[span.label];
        if (repeats == nullptr) continue;
        ++repeats->count_by_row[span.row];
        repeats->ns += static_cast<double>(span.end_ns - span.begin_ns);
    }
    const Repeats* best = nullptr;
    for (const auto& [name, repeats] : by_name) {
        const bool does_repeat =
            std::ranges::any_of(repeats.count_by_row, [](const auto& row) { return row.second > 1; });
        if (does_repeat && (best == nullptr || repeats.ns > best->ns)) best = &repeats;
    }
    if (best == nullptr) return;

    // Steps hold most of the launches. A range around each layer's attention, say, does not.
    std::vector<int64_t> open_until(timeline.ranks.size(), INT64_MIN);
    size_t inside = 0;
    size_t launches = 0;
    auto range = timeline.spans.begin();
    for (const Span& call : timeline.calls) {
        for (; range != timeline.spans.end() && range->begin_ns <= call.begin_ns; ++range) {
            int64_t& until_ns = open_until[timeline.rank_of(*range)];
            if (of_label[range->label] == best) until_ns = std::max(until_ns, range->end_ns);
        }
        if (!timeline.labels[call.label].launches || open_until[timeline.rank_of(call)] == INT64_MIN) continue;
        ++launches;
        inside += call.begin_ns < open_until[timeline.rank_of(call)] ? 1 : 0;
    }
    if (2 * inside < launches) return;

    for (const uint32_t label : best->labels) timeline.labels[label].mark = StepMark{StepMark::Family::nvtx};
    const auto is_mark = [&](const Span& span) { return of_label[span.label] == best; };
    std::ranges::copy_if(timeline.spans, std::back_inserter(timeline.marks), is_mark);
    std::erase_if(timeline.spans, is_mark);
    timeline.notes.push_back(fmt::format("The steps are the NVTX ranges named like {:?}. Choose others with --step-on.",
                                         timeline.labels[timeline.marks.front().label].site.name));
}

}  // namespace ptk::foreign
