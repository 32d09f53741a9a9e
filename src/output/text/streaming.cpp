#include "output/text/streaming.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "output/text/phase.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

constexpr size_t table_indent = 13;
/// Any program pages in some of its own code.
constexpr uint64_t least_storage_shown = 1'000'000;

/// Figures are per token, or per step in a phase that has none.
struct Per {
    double count;
    std::string_view noun;

    std::string bytes(uint64_t total) const { return bytes_text(static_cast<double>(total) / count); }
};

std::string mean_time(int64_t ns, uint64_t count) {
    return count != 0 ? duration_text(static_cast<double>(ns) / static_cast<double>(count)) : "";
}

std::string rate_text(uint64_t bytes, int64_t ns) {
    return ns > 0 ? bytes_text(static_cast<double>(bytes) * 1e9 / static_cast<double>(ns)) + "/s" : "";
}

std::string headed(Rows rows, const Terminal& terminal) {
    for (std::string& cell : rows[0]) cell = terminal.dim(cell);
    return table(rows, 'l' + std::string(rows[0].size() - 1, 'r'), table_indent);
}

std::string read_table(const Reads& reads, const Per& per, const Terminal& terminal) {
    const bool one_tracker = reads.rows.front().tracker == reads.rows.back().tracker;
    std::map<std::tuple<std::string, int, int32_t, std::string>, ReadTotals> groups;
    for (const ReadRow& row : reads.rows) {
        groups[{row.tracker, 0, 0, row.source}] += row;
        groups[{row.tracker, 1, 0, "kind " + row.kind}] += row;
        groups[{row.tracker, 2, row.layer, fmt::format("layer {}", row.layer)}] += row;
    }
    Rows rows{{"", "reads", fmt::format("bytes/{}", per.noun), "each at", "mean", "longest", "waited"}};
    for (const auto& [key, totals] : groups) {
        rows.push_back({shortened(one_tracker ? get<3>(key) : get<0>(key) + ": " + get<3>(key), 28),
                        std::to_string(totals.reads), per.bytes(totals.bytes), rate_text(totals.bytes, totals.read_ns),
                        mean_time(totals.read_ns, totals.reads), mean_time(totals.longest_ns, 1),
                        mean_time(totals.wait_ns, 1)});
    }
    return headed(std::move(rows), terminal);
}

std::string reads_text(const Reads& reads, const PhaseReport& report, const Per& per, const Terminal& terminal) {
    std::string text = fmt::format("{} a {}", per.bytes(reads.total.bytes), per.noun);
    if (reads.busy_ns > 0) text += " at " + rate_text(reads.total.bytes, reads.busy_ns);
    if (report.timed_steps != 0) {
        text +=
            fmt::format("; a step hid {} of reading and stalled for {}", mean_time(reads.hidden_ns, report.timed_steps),
                        mean_time(reads.stalled_ns, report.timed_steps));
    }
    const auto& [on_time, late, unused, unknown] = reads.prefetches;
    std::string out = labelled(terminal, "reads", text);
    if (on_time + late + unused + unknown == 0) return out;
    text = on_time + unused != 0 || unknown == 0 ? fmt::format("{} on time, {} late, {} unused", on_time, late, unused)
                                                 : fmt::format("{} late", late);
    if (unknown != 0) text += fmt::format(", {} whose use the engine does not report", unknown);
    return out + labelled(terminal, "prefetches", text);
}

std::string storage_text(const Storage& storage, const PhaseReport& report, const Per& per, const Terminal& terminal) {
    std::string text = fmt::format("{} a {}, read during {} of {}", per.bytes(storage.bytes), per.noun,
                                   storage.reading_steps, counted(report.steps, "step"));
    if (storage.stall_ns) {
        text += fmt::format("; estimated stall {} a step", mean_time(*storage.stall_ns, report.timed_steps));
    }
    return labelled(terminal, "storage", text);
}

std::string hit_rate(const HitCurve& curve, size_t size) {
    const uint64_t hits = curve.hits.empty() ? 0 : curve.hits[std::min(size, curve.hits.size()) - 1];
    return fmt::format("{:.0f}%", 100 * static_cast<double>(hits) / static_cast<double>(curve.uses));
}

/// At most `most` cache sizes, evenly spaced, the last of which gets every hit that there is.
std::vector<size_t> sizes_to_show(size_t largest, size_t most) {
    std::vector<size_t> sizes;
    const size_t shown = std::min(largest, most);
    for (size_t i = 1; i <= shown; ++i) sizes.push_back((largest * i + shown - 1) / shown);
    return sizes;
}

std::string expert_table(const Experts& experts, const Terminal& terminal) {
    size_t largest = 0;
    for (const LayerExperts& layer : experts.layers) largest = std::max(largest, layer.curve.hits.size());
    const std::vector<size_t> sizes = sizes_to_show(largest, 8);
    Rows rows{{"", "used", "chosen most", sizes.empty() ? "" : "a cache of"}};
    for (const size_t size : sizes) rows[0].push_back(std::to_string(size));
    for (const LayerExperts& layer : experts.layers) {
        std::vector<std::pair<int64_t, uint64_t>> chosen{layer.chosen.begin(), layer.chosen.end()};
        std::ranges::stable_sort(chosen, std::greater{}, [](const auto& entry) { return entry.second; });
        std::vector<int64_t> most;
        for (size_t i = 0; i < std::min<size_t>(chosen.size(), 3); ++i) most.push_back(chosen[i].first);
        rows.push_back({fmt::format("layer {}", layer.layer), std::to_string(chosen.size()),
                        fmt::format("{}", fmt::join(most, ", ")), ""});
        for (const size_t size : sizes) rows.back().push_back(hit_rate(layer.curve, size));
    }
    return headed(std::move(rows), terminal);
}

std::string experts_text(const Experts& experts, bool named, const Terminal& terminal) {
    size_t used = 0;
    for (const LayerExperts& layer : experts.layers) used += layer.chosen.size();
    std::string text = named ? printable(experts.tracker + ", " + experts.kind) + ": " : "";
    text += fmt::format("{} used", used);
    if (experts.hits) text += fmt::format(", {} hit", hit_rate({experts.curve.uses, {*experts.hits}}, 1));
    std::vector<std::string> points;
    for (const size_t size : sizes_to_show(experts.curve.hits.size(), 4)) {
        points.push_back(fmt::format("{} with {}", hit_rate(experts.curve, size), size));
    }
    text += points.empty() ? "; none came twice" : fmt::format("; an LRU cache gets {}", fmt::join(points, ", "));
    return labelled(terminal, "experts", text);
}

}  // namespace

std::string streaming_text(Phase phase, const PhaseReport& report, const ReportOptions& options,
                           const Terminal& terminal) {
    const uint64_t tokens = tokens_of(phase, report);
    const Per per{static_cast<double>(tokens != 0 ? tokens : report.steps), tokens != 0 ? "token" : "step"};
    const auto& [reads, storage, all_experts] = report.streaming;
    std::string out;
    if (reads) out += reads_text(*reads, report, per, terminal);
    if (reads && options.reads) out += read_table(*reads, per, terminal);
    if (storage && (options.reads || (storage->bytes >= least_storage_shown && !reads))) {
        out += storage_text(*storage, report, per, terminal);
    }
    for (const Experts& experts : all_experts) {
        if (options.experts || phase != Phase::prefill) out += experts_text(experts, all_experts.size() > 1, terminal);
        if (!options.experts) break;
        out += expert_table(experts, terminal);
    }
    return out;
}

}  // namespace ptk
