#include "trace/foreign/timeline/file_facts.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "trace/foreign/json/decimal.hpp"
#include "trace/limits.hpp"

namespace ptk::foreign {
namespace {

/// A time past 20 years is taken to count from 1970, as older Kineto's do. No other clock has run for that long.
constexpr int64_t min_epoch_ns = int64_t{20} * 365 * 24 * 3600 * 1'000'000'000;

std::string source_of(const Timeline& timeline, const TraceHeader& header) {
    const auto has = [&](Kind kind) { return std::ranges::count(timeline.labels, kind, &Label::kind) != 0; };
    if (has(Kind::node)) return "ONNX Runtime profile";
    if (std::ranges::any_of(timeline.labels, &Label::is_xla_op)) return "JAX trace";
    return has(Kind::framework_op) || !header.device_names.empty() ? "torch.profiler trace" : "Chrome trace";
}

std::optional<uint32_t> small_number(const std::string& text) {
    const std::optional<int64_t> number = parse_decimal(text);
    return number && *number >= 0 && *number < UINT32_MAX ? std::optional<uint32_t>{*number} : std::nullopt;
}

/// Where several ranks of a file have a device, they are numbered in the order of their labels or devices.
void number_ranks(Timeline& timeline) {
    std::set<std::tuple<std::string, std::optional<int64_t>, size_t, std::string, uint32_t>> queues;
    for (const Row& row : timeline.rows) {
        const std::string label = row.pid.starts_with('[') ? row.pid.substr(0, row.pid.find(']')) : "";
        if (row.device) queues.emplace(label, parse_decimal(*row.device), row.pid.size(), row.pid, row.rank);
    }
    std::map<uint32_t, uint32_t> numbers;
    for (const auto& queue : queues) numbers.try_emplace(std::get<4>(queue), numbers.size());
    if (numbers.size() < 2) return;
    for (const auto& [rank, number] : numbers) timeline.ranks[rank].number = number;
}

}  // namespace

void describe_file(Timeline& timeline, const TraceHeader& header, const std::string& path, int64_t shift_ns) {
    limits::ranks.check(timeline.ranks.size());
    timeline.source = source_of(timeline, header);
    const Spans& some = timeline.spans.empty() ? timeline.work : timeline.spans;
    if (!some.empty() && some.front().begin_ns - shift_ns > min_epoch_ns) {
        timeline.unix_offset_ns = -shift_ns;
    } else if (const auto base_ns = parse_decimal(header.base_time_ns)) {
        timeline.unix_offset_ns = *base_ns - shift_ns;
    }
    for (Rank& rank : timeline.ranks) {
        rank = {.world_size = small_number(header.world_size).value_or(0), .path = path};
    }
    for (const Row& row : timeline.rows) {
        const auto name = row.device ? header.device_names.find(*row.device) : header.device_names.end();
        if (name != header.device_names.end()) timeline.ranks[row.rank].device_names.insert(*name);
    }
    number_ranks(timeline);
    if (timeline.ranks.size() == 1 && timeline.ranks[0].world_size > 1) {
        timeline.ranks[0].number = small_number(header.rank);
    }
}

}  // namespace ptk::foreign
