// The ledger's lines. A new one is a name in the enum and a row in the table. For engines to be able to use it, it also
// needs its number in pertoken/abi/spans.h and in each binding's copy of that enum.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ptk {

/// The numbers are public, and are stored in segments: only append.
enum class Line : uint8_t { op, comm, read, transfer, gap, alloc, encode, sample, sync, host };

struct LineRow {
    Line id;
    std::string_view name;
    /// Where several lines apply to an instant, the lowest rank takes it. Reports list lines in this order.
    uint8_t rank;
    /// One of a terminal's 256: the nearest to Okabe and Ito's, which stay apart under colour blindness.
    uint8_t colour;
};

// clang-format off
inline constexpr std::array line_table{
    LineRow{Line::op,       "op",        10,  32},
    LineRow{Line::comm,     "comm",      20,  74},
    LineRow{Line::read,     "read",      30, 166},
    LineRow{Line::transfer, "transfer",  40, 116},
    LineRow{Line::gap,      "gap",       50, 175},
    LineRow{Line::alloc,    "alloc",     60,  97},
    LineRow{Line::encode,   "encode",    70, 214},
    LineRow{Line::sample,   "sample",    80,  36},
    LineRow{Line::sync,     "sync",      90, 185},
    LineRow{Line::host,     "host",     100, 245},
};
// clang-format on
inline constexpr size_t line_count = line_table.size();

constexpr const LineRow& row_of(Line line) { return line_table[static_cast<size_t>(line)]; }
constexpr std::string_view name_of(Line line) { return row_of(line).name; }
static_assert(std::ranges::all_of(line_table, [](const LineRow& row) { return &row_of(row.id) == &row; }),
              "the table is in the order of the ids");

/// By id.
inline constexpr auto line_names = [] {
    std::array<std::string_view, line_count> names{};
    std::ranges::transform(line_table, names.begin(), &LineRow::name);
    return names;
}();

inline constexpr auto lines_by_rank = [] {
    std::array<Line, line_count> lines{};
    std::ranges::transform(line_table, lines.begin(), &LineRow::id);
    std::ranges::sort(lines, {}, [](Line line) { return row_of(line).rank; });
    return lines;
}();

/// A line's index in lines_by_rank.
constexpr size_t place_of(Line line) {
    return static_cast<size_t>(std::ranges::find(lines_by_rank, line) - lines_by_rank.begin());
}

constexpr std::optional<Line> line_named(std::string_view name) {
    const auto* const row = std::ranges::find(line_table, name, &LineRow::name);
    return row != line_table.end() ? std::optional{row->id} : std::nullopt;
}

/// Ops, collectives and copies belong whole to the step that launched them, and keep its window open.
constexpr bool is_work(Line line) { return line == Line::op || line == Line::comm || line == Line::transfer; }

}  // namespace ptk
