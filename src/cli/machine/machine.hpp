// Facts about this machine, for a recording to keep.
#pragma once

#include <map>
#include <string>

namespace ptk {

/// Its processor, cores, memory and system; and if asked its memory's bandwidth, which takes a moment the first time
/// and must not be measured while an engine runs. What cannot be found out is left out.
std::map<std::string, std::string> machine_facts(bool with_bandwidth);

}  // namespace ptk
