// How a long read tells its caller how far it has come.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace ptk {

/// Called often. `share` runs from 0 to 1 within each stage, and is absent where the end is unknown, as in a pipe.
using OnProgress = std::function<void(std::string_view stage, std::optional<double> share)>;

}  // namespace ptk
