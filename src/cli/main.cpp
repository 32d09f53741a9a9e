#include <fcntl.h>
#include <unistd.h>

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

}  // namespace

int main(int argc, char** argv) {
    using namespace ptk;
    fill_closed_standard_streams();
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
