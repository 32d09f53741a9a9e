// A file that a verb was asked to write.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "trace/file.hpp"

namespace ptk {

/// Opens its file only when there is something to write, so that an unreadable input spoils no existing one.
class OutputFile {
public:
    /// "-" is stdout.
    explicit OutputFile(std::string path) : path_(std::move(path)) {}

    /// Throws Error, also for a terminal.
    void write(std::string_view bytes);

private:
    std::string path_;
    std::optional<File> file_;
};

/// Throws an Error that names `option` if writing `output` would destroy `input`.
void check_not_input(const std::string& output, const std::string& input, std::string_view option);

}  // namespace ptk
