#include "cli/io/output_file.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/io/printing.hpp"
#include "trace/error.hpp"

namespace ptk {

void OutputFile::write(std::string_view bytes) {
    if (path_ != "-" && !file_) file_ = File::replace(path_);
    // Names are exported as they are, escape sequences and all.
    if (isatty(file_ ? file_->descriptor() : STDOUT_FILENO) == 1) {
        throw Error("the output is a terminal. Export to a file or a pipe");
    }
    return file_ ? file_->write(bytes) : print(stdout, bytes);
}

void check_not_input(const std::string& output, const std::string& input, std::string_view option) {
    struct stat first {};
    struct stat second {};
    if (stat(input.c_str(), &first) == 0 && stat(output.c_str(), &second) == 0 && S_ISREG(first.st_mode) &&
        first.st_dev == second.st_dev && first.st_ino == second.st_ino) {
        throw Error(fmt::format("{} is the input. Give {} another file", output, option));
    }
}

}  // namespace ptk
