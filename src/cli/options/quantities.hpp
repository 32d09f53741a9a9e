// Options whose values have a unit.
#pragma once

#include <cstdint>
#include <string>

#include "cli/options/arguments.hpp"

namespace ptk {

/// Takes a time such as 250ms, 1.5s, 5m or 2h.
Option time_option(const std::string& name, int64_t& ns, std::string help, bool may_be_zero = false);

/// Takes a size such as 500MB or 2GiB.
Option size_option(const std::string& name, int64_t& bytes, std::string help);

}  // namespace ptk
