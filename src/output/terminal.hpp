// Text for a terminal: safe names, colour, bars and aligned tables.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/vocabulary.hpp"

namespace ptk {

/// Users' text with whatever a terminal would act on (controls, direction marks, invalid UTF-8) spelled out.
std::string printable(std::string_view text);

/// The columns that printable text takes. Colour sequences take none.
size_t display_width(std::string_view text);

/// Printable text, cut to `width` with an ellipsis. A long C++ signature first loses its commonest namespaces.
std::string shortened(std::string_view text, size_t width);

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

/// Rows of printable cells. `alignment` has an 'l' or an 'r' for each column.
std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment, size_t indent);

}  // namespace ptk
