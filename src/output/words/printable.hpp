// Users' text, made safe and short enough to show.
#pragma once

#include <string>
#include <string_view>

namespace ptk {

/// Users' text with whatever a terminal would act on (controls, direction marks, invalid UTF-8) spelled out.
std::string printable(std::string_view text);

/// Printable, and quoted if a shell needs that to read it back as the same word.
std::string shell_word(const std::string& text);

/// The columns that printable text takes. Colour sequences take none.
size_t display_width(std::string_view text);

/// Printable text, cut to `width` with an ellipsis. A long C++ signature first loses its commonest namespaces.
std::string shortened(std::string_view text, size_t width);

}  // namespace ptk
