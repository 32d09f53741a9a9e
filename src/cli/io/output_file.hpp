// A file that a verb was asked to write.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "trace/replacement.hpp"

namespace ptk {

/// Nothing is left of it, and an existing file is untouched, unless it is finished.
class OutputFile {
public:
    /// "-" is stdout.
    explicit OutputFile(std::string path) : path_(std::move(path)) {}

    /// Throws Error, also for a terminal.
    void write(std::string_view bytes);
    /// Writes the last bytes, and puts the file in its place.
    void finish(std::string_view bytes = {});

private:
    std::string path_;
    std::optional<Replacement> output_;
};

/// Throws an Error that names `option` if writing `output` would destroy one of `inputs`.
void check_not_input(const std::string& output, std::span<const std::string> inputs, std::string_view option);

}  // namespace ptk
