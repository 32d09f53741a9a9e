// The memory under a segment: a sparse mapping, private or of a file.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ptk::runtime {

size_t round_to_pages(size_t bytes);

/// Copies the folder and the run's name out of the environment, which the host may later clear or change, and makes the
/// folder's path absolute. If a variable is not set, the value from an earlier call is kept.
void read_mapping_settings();

/// Only one Mapping at a time may be backed by a file, and all calls are made under the registry lock.
///
/// Addresses are inaccessible until open(), so that a host under mlockall or strict overcommit pays only for what is
/// used. It has no destructor: a mapping must outlast the host's exit handlers.
class Mapping {
public:
    /// The address space to ask for: much less than a limit that the host runs under.
    static size_t preferred_bytes();

    /// These return 0 or an errno.
    int map_private(size_t bytes);
    int map_file(size_t bytes);
    /// Gives the file the name that readers look for.
    int publish();
    /// Unmaps a file that was not published, and leaves a marker that says why.
    void abandon(int error);
    void unmap();
    /// In a forked child: cuts the mapping down to `bytes` of private zeros, so that writes through old pointers
    /// neither crash nor reach the parent.
    void blank(size_t bytes);

    /// Makes a page-aligned range addressable. In a file, it must not be touched before back().
    bool open(size_t offset, size_t bytes) const;
    /// Backs an open range with memory. False if the folder is full.
    bool back(size_t offset, size_t bytes) const;
    /// The room that is left in a file's folder, or SIZE_MAX if there is no known limit.
    size_t free_bytes() const;
    /// Replaces an untouched range with private memory, which readers do not see.
    bool make_private(size_t offset, size_t bytes) const;

    std::byte* base() const { return base_; }
    size_t bytes() const { return bytes_; }
    bool is_file() const { return is_file_; }

private:
    std::byte* base_ = nullptr;
    size_t bytes_ = 0;
    int fd_ = -1;
    bool is_file_ = false;
};

}  // namespace ptk::runtime
