#pragma once

#include "network/network.hpp"

namespace ptk {

/// Call it before any thread is started. Throws Error.
Network& load_network();

}  // namespace ptk
