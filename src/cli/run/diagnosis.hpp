// Why a run recorded nothing.
#pragma once

#include <string>
#include <vector>

namespace ptk {

/// The cause and the way forward, from a look at `program` and at the executables that loaded the probe.
std::string explain_empty_run(const std::string& program, const std::vector<std::string>& probed_programs);

}  // namespace ptk
