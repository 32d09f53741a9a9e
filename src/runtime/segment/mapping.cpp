#include "runtime/segment/mapping.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

#include "core/base/hash.hpp"
#include "core/platform/platform.hpp"
#include "core/segment/layout.hpp"
#include "runtime/process/process.hpp"
#include "runtime/segment/ended_segments.hpp"

namespace ptk::runtime {
namespace {

constexpr size_t largest_bytes = size_t{1} << 30;
constexpr size_t smallest_bytes = size_t{2} << 20;
constexpr int create_flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC | O_NOFOLLOW;

// The paths are globals, since the runtime may first be used on a thread with a small stack.
using Path = std::array<char, PATH_MAX>;
constinit Path folder{};
constinit Path path{};
constinit Path scratch{};
/// What an earlier try has left to say that it failed.
constinit Path marker{};
constinit size_t stem_length = 0;
constinit std::array<char, NAME_MAX + 1> run{};

/// The file's path with another ending. It is good until the next call.
const char* path_with(const char* suffix, int number = -1) {
    scratch = path;
    char* end = scratch.data() + stem_length;
    const size_t room = scratch.size() - stem_length;
    if (number < 0) {
        std::snprintf(end, room, "%s", suffix);
    } else {
        std::snprintf(end, room, "%s%d", suffix, number);
    }
    return scratch.data();
}

template <class Resource>
size_t limit_on(Resource resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : SIZE_MAX;
}

}  // namespace

size_t round_to_pages(size_t bytes) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    return (bytes + page - 1) / page * page;
}

void read_mapping_settings() {
    if (const char* name = platform::environment("PERTOKEN_PRIVATE_RUN"); *name != '\0') {
        std::snprintf(run.data(), run.size(), "%s", name);
    }
    if (folder[0] != '\0' && *platform::environment("PERTOKEN_DIR") == '\0') return;
    const char* given = platform::segment_folder();
    const bool is_relative = *given != '/' && getcwd(folder.data(), folder.size()) != nullptr;
    const size_t length = is_relative ? std::strlen(folder.data()) : 0;
    // If the folder's path is truncated here, it leaves no room for a file's name, and map_file() then fails.
    std::snprintf(folder.data() + length, folder.size() - length, is_relative ? "/%s" : "%s", given);
}

size_t Mapping::preferred_bytes() {
    // If the limit on file size is too small for any segment, only private memory will be used, so that limit is
    // ignored.
    const size_t largest_file = limit_on(RLIMIT_FSIZE);
    const size_t allowed = std::min(limit_on(RLIMIT_AS) / 32, largest_file < smallest_bytes ? SIZE_MAX : largest_file);
    return std::clamp(allowed, smallest_bytes, largest_bytes) / smallest_bytes * smallest_bytes;
}

int Mapping::map_private(size_t bytes) {
    void* memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return errno;
    base_ = static_cast<std::byte*>(memory);
    bytes_ = bytes;
    return 0;
}

int Mapping::map_file(size_t bytes) {
    is_file_ = true;
    stem_length = 0;
    const uint64_t nonce = hash_word(hash_word(platform::process_key(), reinterpret_cast<uintptr_t>(&path)),
                                     static_cast<uint64_t>(unix_ns()));
    constexpr size_t suffix_room = 32;
    const int length =
        std::snprintf(path.data(), path.size() - suffix_room, "%s/%s%s-%d-%016llx", folder.data(),
                      segment_prefix.data(), run.data(), getpid(), static_cast<unsigned long long>(nonce));
    if (length < 0 || static_cast<size_t>(length) >= path.size() - suffix_room) return ENAMETOOLONG;
    stem_length = static_cast<size_t>(length);
    std::snprintf(path.data() + stem_length, suffix_room, ".new");
    // Growing a file past this limit raises SIGXFSZ, which would kill the host.
    if (bytes > limit_on(RLIMIT_FSIZE)) return EFBIG;

    // The modes are set with chmod, since a service's umask often denies its group access.
    if (mkdir(folder.data(), S_IRWXU) == 0 && settings.share_with_group) chmod(folder.data(), S_IRWXU | S_IRWXG);
    if (run[0] == '\0') remove_oldest_ended_segments(folder.data());
    const int fd = ::open(path.data(), create_flags, S_IRUSR | S_IWUSR);
    if (fd < 0) return errno;
    if (settings.share_with_group) fchmod(fd, S_IRUSR | S_IWUSR | S_IRGRP);
    void* memory = MAP_FAILED;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 && ftruncate(fd, static_cast<off_t>(bytes)) == 0) {
        memory = mmap(nullptr, bytes, PROT_NONE, MAP_SHARED, fd, 0);
    }
    if (memory == MAP_FAILED) {
        const int error = errno;
        close(fd);
        return error;
    }
    fd_ = platform::release_descriptor(fd);
    base_ = static_cast<std::byte*>(memory);
    bytes_ = bytes;
    return 0;
}

int Mapping::publish() {
    if (rename(path.data(), path_with(segment_suffix.data())) != 0) return errno;
    path = scratch;
    if (marker[0] != '\0') unlink(marker.data());
    marker[0] = '\0';
    return 0;
}

void Mapping::abandon(int error) {
    if (is_file_ && stem_length != 0) {
        unlink(path.data());
        if (marker[0] == '\0' || access(marker.data(), F_OK) != 0) {
            platform::make_empty_file(path_with(segment_failed_suffix.data(), error));
            marker = scratch;
        }
    }
    unmap();
}

void Mapping::unmap() {
    if (base_ != nullptr) munmap(base_, bytes_);
    if (fd_ >= 0) close(fd_);
    *this = {};
}

void Mapping::blank(size_t bytes) {
    if (base_ == nullptr) return;
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    if (mmap(base_, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) return unmap();
    if (bytes != bytes_) munmap(base_ + bytes, bytes_ - bytes);
    if (fd_ >= 0) close(fd_);
    bytes_ = bytes;
    fd_ = -1;
    is_file_ = false;
}

bool Mapping::open(size_t offset, size_t bytes) const {
    return mprotect(base_ + offset, bytes, PROT_READ | PROT_WRITE) == 0;
}

bool Mapping::back(size_t offset, size_t bytes) const {
    return !is_file() || platform::back_with_memory(path.data(), base_, offset, bytes);
}

size_t Mapping::free_bytes() const {
    struct statvfs room {};
    const bool is_known = is_file() && statvfs(path.data(), &room) == 0 && room.f_blocks != 0;
    return is_known ? room.f_bavail * room.f_frsize : SIZE_MAX;
}

bool Mapping::make_private(size_t offset, size_t bytes) const {
    return mmap(base_ + offset, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
           MAP_FAILED;
}

}  // namespace ptk::runtime
