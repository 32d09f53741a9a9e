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

/// An input is no trace that pertoken reads, as opposed to a damaged one. Among other files, it is left out.
class NotReadable : public Error {
public:
    explicit NotReadable(const std::string& message, bool known = false) : Error(message), is_known_format(known) {}

    bool is_known_format;
};

}  // namespace ptk
