// Text for a terminal: colour, bars and aligned tables.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/vocabulary.hpp"
#include "output/words/printable.hpp"

namespace ptk {

/// Whether `fd` is a terminal that takes escape sequences.
bool can_draw_on(int fd);

struct Terminal {
    bool colour = false;
    size_t width = 100;

    /// Colour only on a terminal, and not under NO_COLOR or TERM=dumb.
    static Terminal of(int fd);

    std::string bold(std::string_view text) const;
    std::string dim(std::string_view text) const;
    /// In the line's colour, which is the same wherever the line is shown.
    std::string coloured(Line line, std::string_view text) const;

    /// Breaks text at spaces. The first line starts with `lead`, and the rest are indented as far.
    std::string wrapped(std::string_view lead, std::string_view text) const;
};

/// The colour that a terminal gives the line, as 0xRRGGBB.
uint32_t rgb_of(Line line);

/// A bar of up to `width` columns, to an eighth of a column.
std::string bar(double share, size_t width);

/// Of printable cells.
using Rows = std::vector<std::vector<std::string>>;

/// `alignment` has an 'l' or an 'r' for each column.
std::string table(const Rows& rows, std::string_view alignment, size_t indent);

/// A table whose first row has the headings. They are dimmed, and left out over columns that are empty.
std::string headed_table(Rows rows, std::string_view alignment, size_t indent, const Terminal& terminal);

}  // namespace ptk
