#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <new>

#include "cli/io/printing.hpp"
#include "cli/verbs/all.hpp"

namespace {

constexpr int failed = 2;

/// Keeps a file that is opened later from becoming a standard stream. A program that is run finds them still closed.
void fill_closed_standard_streams() {
    int fd = 0;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO) {
    }
    if (fd >= 0) close(fd);
}

/// Makes a write past the limit on file size fail, where it would kill. Unlike SIG_IGN, a handler does not pass on to a
/// program that is run.
void survive_file_size_limit() {
    if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace

int main(int argc, char** argv) {
    using namespace ptk;
    fill_closed_standard_streams();
    survive_file_size_limit();
    try {
        const std::vector<Verb> verbs = all_verbs();
        const Verb* verb = parse_arguments(verbs, {argv + 1, argv + argc});
        return verb != nullptr ? verb->run() : 0;
    } catch (const std::bad_alloc&) {
        complain("out of memory");
    } catch (const std::exception& error) {
        complain(error.what());
    }
    return failed;
}
