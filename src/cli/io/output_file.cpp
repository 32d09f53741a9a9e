#include "cli/io/output_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "cli/io/printing.hpp"
#include "trace/error.hpp"
#include "trace/input/input.hpp"

namespace ptk {

void OutputFile::write(std::string_view bytes) {
    if (path_ != "-" && !output_) output_.emplace(path_);
    // Names are exported as they are, escape sequences and all.
    if (isatty(output_ ? output_->file().descriptor() : STDOUT_FILENO) == 1) {
        throw Error("the output is a terminal. Export to a file or a pipe");
    }
    return output_ ? output_->file().write(bytes) : print(stdout, bytes);
}

void OutputFile::finish(std::string_view bytes) {
    write(bytes);
    if (output_) output_->commit();
}

void check_not_input(const std::string& output, std::span<const std::string> inputs, std::string_view option) {
    struct stat written {};
    if (output == "-" || stat(output.c_str(), &written) != 0 || !S_ISREG(written.st_mode)) return;
    for (const std::string& input : files_of(inputs)) {
        struct stat read {};
        const int status = input == "-" ? fstat(STDIN_FILENO, &read) : stat(input.c_str(), &read);
        const bool is_given = std::ranges::find(inputs, input) != inputs.end();
        if (status == 0 && read.st_dev == written.st_dev && read.st_ino == written.st_ino &&
            (is_given || may_be_input(input))) {
            throw Error(fmt::format("{} is the input. Give {} another file", output, option));
        }
    }
}

}  // namespace ptk
