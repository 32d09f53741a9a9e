// The forms of a tuning's result. `load` is what a server was sent.
#pragma once

#include <optional>
#include <string>

#include "analysis/tune/load.hpp"
#include "analysis/tune/tuning.hpp"
#include "output/text/terminal.hpp"

namespace ptk {

std::string text_tuning(const Tuning& tuning, const std::optional<Load>& load, const Terminal& terminal);

std::string json_tuning(const Tuning& tuning, const std::optional<Load>& load);

}  // namespace ptk
