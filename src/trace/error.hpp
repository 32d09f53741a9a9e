// The command's one way to fail. main() prints the message and exits with 2.
#pragma once

#include <stdexcept>
#include <string>

namespace ptk {

/// The message names the cause and, where there is one, the fix.
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& message) : std::runtime_error(message) {}
};

}  // namespace ptk
