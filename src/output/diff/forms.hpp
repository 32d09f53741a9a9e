// The forms of a comparison. `top` is how many ops each phase lists; given, it also shows every phase in full.
#pragma once

#include <optional>
#include <string>

#include "analysis/diff/diff.hpp"
#include "output/text/terminal.hpp"

namespace ptk {

inline constexpr size_t usual_moved_ops = 5;

std::string text_diff(const Diff& diff, std::optional<size_t> top, const Terminal& terminal);

/// GitHub's flavour, for a pull request.
std::string markdown_diff(const Diff& diff, std::optional<size_t> top);

std::string json_diff(const Diff& diff);

}  // namespace ptk
