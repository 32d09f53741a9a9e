#include "cli/run/descriptors.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "core/platform/platform.hpp"

namespace ptk {

std::vector<int> open_descriptors() {
    DIR* listing = opendir(platform::is_macos ? "/dev/fd" : "/proc/self/fd");
    if (listing == nullptr) return {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    std::vector<int> descriptors;
    while (const dirent* entry = readdir(listing)) {
        const auto fd = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
        if (entry->d_name[0] != '.' && fd != dirfd(listing)) descriptors.push_back(fd);
    }
    closedir(listing);
    return descriptors;
}

void let_go_of_inherited_descriptors() {
    for (const int fd : open_descriptors()) {
        // All of our own are closed by an exec.
        if (fd > STDERR_FILENO && (fcntl(fd, F_GETFD) & FD_CLOEXEC) == 0) close(fd);
    }
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing < 0) return;
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    close(nothing);
}

}  // namespace ptk
