// What to do about a finding, for the one who runs that engine. The text is raw.
#pragma once

#include <string>
#include <vector>

#include "analysis/findings/findings.hpp"

namespace ptk {

std::string fix_of(const Finding& finding);

/// The words to add to the engine's command. None where the fix is something else.
std::vector<std::string> arguments_of(const Finding& finding);

}  // namespace ptk
