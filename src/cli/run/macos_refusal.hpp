// Why macOS will load no probe into a program. It only reads files, so it is tested on any system.
#pragma once

#include <string>

namespace ptk {

/// "" if nothing is known to stand in the way.
std::string macos_refusal(const std::string& path);

}  // namespace ptk
