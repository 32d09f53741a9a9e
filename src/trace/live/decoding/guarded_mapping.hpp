// A read-only mapping of a file that someone else may truncate.
#pragma once

#include <cstddef>
#include <span>

namespace ptk {

/// Where the file has no page to give, reading yields zeros and sets faulted(), in place of a SIGBUS.
class GuardedMapping {
public:
    /// Throws Error.
    GuardedMapping(int fd, size_t bytes);
    GuardedMapping(const GuardedMapping&) = delete;
    GuardedMapping& operator=(const GuardedMapping&) = delete;
    ~GuardedMapping();

    std::span<const std::byte> bytes() const { return bytes_; }
    bool faulted() const;

private:
    std::span<const std::byte> bytes_;
    size_t guard_ = 0;
};

}  // namespace ptk
