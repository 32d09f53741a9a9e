#include "cli/shared_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "trace/error.hpp"

namespace ptk {

Option range_option(StepRange& range) {
    return {"--range", "FIRST:LAST", "Only these steps, counted from 0, both included. Either may be left out",
            [&range](std::string_view text) {
                const size_t colon = text.find(':');
                if (colon == std::string_view::npos) {
                    throw Error(fmt::format("--range takes FIRST:LAST, such as 10:20 or 10:, not '{}'", text));
                }
                if (colon != 0) range.first = parse_number("--range", text.substr(0, colon));
                if (colon + 1 != text.size()) range.last = parse_number("--range", text.substr(colon + 1));
                if (range.last < range.first) throw Error(fmt::format("--range {} ends before it begins", text));
            }};
}

void check_range(const StepRange& range, uint64_t total_steps, const std::string& path) {
    const bool chosen = range.first != 0 || range.last != UINT64_MAX;
    if (!chosen || range.first < total_steps) return;
    throw Error(total_steps == 0
                    ? fmt::format("{} has no steps", path)
                    : fmt::format("{} has no step {}: its steps are 0 to {}", path, range.first, total_steps - 1));
}

Option grouping_option(ReportOptions& options) {
    constexpr std::array<std::string_view, 4> names{"op", "weight", "layer", "tensor"};
    return {"--by", "op|weight|layer|tensor", "How to group the ops. A kernel's tensor is the op that launched it",
            [&options, names](const std::string& text) {
                const auto* const found = std::ranges::find(names, text);
                if (found == names.end())
                    throw Error(fmt::format("--by takes op, weight, layer or tensor, not '{}'", text));
                options.grouping = static_cast<Grouping>(found - names.begin());
            }};
}

Option top_option(ReportOptions& options) {
    return {"--top", "N", "Show N ops in each table, and every lane and phase in full",
            [&options](const std::string& text) { options.top = parse_number("--top", text); }};
}

}  // namespace ptk
