// How a long read tells its caller how far it has come.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "trace/file.hpp"

namespace ptk {

/// Called often. `share` runs from 0 to 1 within each stage, and is absent where the end is unknown, as in a pipe.
using OnProgress = std::function<void(std::string_view stage, std::optional<double> share)>;

/// Tells how much of `file` has been read, if anyone is listening.
inline void tell_position(const OnProgress& on_progress, const File& file) {
    if (!on_progress) return;
    const auto size = static_cast<double>(file.size().value_or(0));
    on_progress("Reading", size > 0 ? std::optional{static_cast<double>(file.position()) / size} : std::nullopt);
}

}  // namespace ptk
