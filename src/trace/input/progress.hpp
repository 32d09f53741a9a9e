// How a long read tells its caller how far it has come.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "trace/input/input_stream.hpp"

namespace ptk {

/// Called often. `share` runs from 0 to 1 within each stage, and is absent where the end is unknown, as in a pipe.
using OnProgress = std::function<void(std::string_view stage, std::optional<double> share)>;

/// Tells how much of `file` has been read, if anyone is listening.
inline void tell_position(const OnProgress& on_progress, const InputStream& file) {
    if (on_progress) on_progress("Reading", file.share_read());
}

}  // namespace ptk
