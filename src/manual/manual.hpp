// The parts of the man page and the completions that come from the verbs. Each function gives the text for the
// placeholders of its template.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/options/arguments.hpp"

namespace ptk::manual {

/// The text for each @NAME@.
using Placeholders = std::map<std::string, std::string>;

Placeholders man_page(const std::vector<Verb>& verbs);
Placeholders bash(const std::vector<Verb>& verbs);
Placeholders zsh(const std::vector<Verb>& verbs);
Placeholders fish(const std::vector<Verb>& verbs);

std::vector<std::string> split(std::string_view text, char separator);
std::string replaced(std::string text, std::string_view from, std::string_view to);

inline bool is_positional(const Option& option) { return !option.names.starts_with('-'); }

}  // namespace ptk::manual
