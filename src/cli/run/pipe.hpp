// A pipe that carries integers between us and a process that we fork. An exec closes it.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

#include "trace/error.hpp"

namespace ptk {

class Pipe {
public:
    Pipe() {
        if (pipe(ends_.data()) != 0) throw Error(std::string{"cannot make a pipe: "} + std::strerror(errno));
        for (const int fd : ends_) fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    Pipe(const Pipe&) = delete;
    Pipe& operator=(const Pipe&) = delete;
    ~Pipe() {
        close_reading_end();
        close_writing_end();
    }

    void close_reading_end() { close_end(ends_[0]); }
    void close_writing_end() { close_end(ends_[1]); }
    int reading_end() const { return ends_[0]; }
    int writing_end() const { return ends_[1]; }

    /// A failure shows at the other end, as silence.
    void send(int value) const {
        while (::write(ends_[1], &value, sizeof value) < 0 && errno == EINTR) {
        }
    }

    /// Nothing if the writing end is closed, or silent for `timeout_ms`.
    std::optional<int> receive(int timeout_ms = -1) const {
        pollfd wanted{ends_[0], POLLIN, 0};
        int ready = 0;
        while ((ready = poll(&wanted, 1, timeout_ms)) < 0 && errno == EINTR) {
        }
        int value = 0;
        if (ready <= 0 || read(ends_[0], &value, sizeof value) != sizeof value) return std::nullopt;
        return value;
    }

private:
    static void close_end(int& fd) {
        if (fd >= 0) close(std::exchange(fd, -1));
    }

    std::array<int, 2> ends_{-1, -1};
};

}  // namespace ptk
