#include "runtime/mapping.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "core/hash.hpp"
#include "core/layout.hpp"
#include "core/platform.hpp"
#include "runtime/process.hpp"

namespace ptk::runtime {
namespace {

constexpr size_t largest_bytes = size_t{1} << 30;
constexpr size_t smallest_bytes = size_t{2} << 20;
constexpr int create_flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC | O_NOFOLLOW;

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

size_t Mapping::preferred_bytes() {
    const size_t allowed = std::min(limit_on(RLIMIT_AS) / 32, limit_on(RLIMIT_FSIZE));
    return std::clamp(allowed, smallest_bytes, largest_bytes) / smallest_bytes * smallest_bytes;
}

int Mapping::map_private(size_t bytes) {
    void* memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return errno;
    base_ = static_cast<std::byte*>(memory);
    bytes_ = bytes;
    return 0;
}

Mapping::Path Mapping::path_with(const char* suffix, int number) const {
    Path path = path_;
    char* end = path.data() + stem_length_;
    const size_t room = path.size() - stem_length_;
    if (number < 0) {
        std::snprintf(end, room, "%s", suffix);
    } else {
        std::snprintf(end, room, "%s%d", suffix, number);
    }
    return path;
}

int Mapping::map_file(size_t bytes) {
    const char* folder = platform::segment_folder();
    const uint64_t nonce = hash_word(hash_word(platform::process_key(), reinterpret_cast<uintptr_t>(this)),
                                     static_cast<uint64_t>(unix_ns()));
    constexpr size_t suffix_room = 32;
    const int length =
        std::snprintf(path_.data(), path_.size() - suffix_room, "%s/%s%s-%d-%016llx", folder, segment_prefix.data(),
                      platform::environment("PERTOKEN_PRIVATE_RUN"), getpid(), static_cast<unsigned long long>(nonce));
    if (length < 0 || static_cast<size_t>(length) >= path_.size() - suffix_room) return ENAMETOOLONG;
    stem_length_ = static_cast<size_t>(length);
    path_ = path_with(".new");
    // Growing a file past this limit raises SIGXFSZ, which would kill the host.
    if (bytes > limit_on(RLIMIT_FSIZE)) return EFBIG;

    // The modes are set outright, as a service's umask often shuts its group out.
    if (mkdir(folder, S_IRWXU) == 0 && settings.share_with_group) chmod(folder, S_IRWXU | S_IRWXG);
    const int fd = ::open(path_.data(), create_flags, S_IRUSR | S_IWUSR);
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
    const Path published = path_with(segment_suffix.data());
    if (rename(path_.data(), published.data()) != 0) return errno;
    path_ = published;
    return 0;
}

void Mapping::abandon(int error) {
    if (stem_length_ != 0) {
        unlink(path_.data());
        const int fd = ::open(path_with(segment_failed_suffix.data(), error).data(), create_flags, S_IRUSR | S_IWUSR);
        if (fd >= 0) close(fd);
    }
    unmap();
}

void Mapping::unmap() {
    if (base_ != nullptr) munmap(base_, bytes_);
    if (fd_ >= 0) close(fd_);
    *this = {};
}

bool Mapping::open(size_t offset, size_t bytes) const {
    return mprotect(base_ + offset, bytes, PROT_READ | PROT_WRITE) == 0;
}

bool Mapping::back(size_t offset, size_t bytes) const {
    return !is_file() || platform::back_with_memory(path_.data(), base_, offset, bytes);
}

size_t Mapping::free_bytes() const {
    struct statvfs folder {};
    const bool is_known = is_file() && statvfs(path_.data(), &folder) == 0 && folder.f_blocks != 0;
    return is_known ? folder.f_bavail * folder.f_frsize : SIZE_MAX;
}

bool Mapping::make_private(size_t offset, size_t bytes) const {
    return mmap(base_ + offset, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
           MAP_FAILED;
}

}  // namespace ptk::runtime
