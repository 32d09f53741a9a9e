#include "runtime/segment/ended_segments.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "core/base/vec.hpp"
#include "core/platform/platform.hpp"
#include "core/segment/layout.hpp"

namespace ptk::runtime {
namespace {

constexpr size_t most_kept = 256;
constexpr uint64_t most_kept_bytes = uint64_t{256} << 20;

struct EndedSegment {
    std::array<char, 64> name;
    int64_t made_ns;
    uint64_t bytes;
};

bool is_segment_of_no_run(std::string_view name) {
    return name.starts_with(segment_prefix) && name.ends_with(segment_suffix) && name[segment_prefix.size()] == '-';
}

/// A process holds a lock on its segment until it ends, so a segment that can be locked has no writer.
bool has_ended(int folder, const char* name) {
    const int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) return false;
    const bool is_free = flock(fd, LOCK_SH | LOCK_NB) == 0;
    close(fd);
    return is_free;
}

void find_ended_segments(DIR* listing, Vec<EndedSegment>& found) {
    while (const dirent* entry = readdir(listing)) {
        const std::string_view name = entry->d_name;
        struct stat file {};
        if (!is_segment_of_no_run(name) || name.size() >= sizeof(EndedSegment::name) ||
            fstatat(dirfd(listing), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(file.st_mode) ||
            file.st_uid != geteuid() || !has_ended(dirfd(listing), entry->d_name)) {
            continue;
        }
        EndedSegment segment{.made_ns = platform::modified_ns(file),
                             .bytes = static_cast<uint64_t>(file.st_blocks) * 512};
        name.copy(segment.name.data(), name.size());
        if (!found.push(segment)) return;
    }
}

uint64_t room_to_keep(const char* folder) {
    struct statvfs room {};
    if (statvfs(folder, &room) != 0 || room.f_blocks == 0) return most_kept_bytes;
    return std::min<uint64_t>(most_kept_bytes, room.f_blocks / 4 * room.f_frsize);
}

}  // namespace

void remove_oldest_ended_segments(const char* folder) {
    DIR* listing = opendir(folder);
    if (listing == nullptr) return;
    Vec<EndedSegment> found;
    find_ended_segments(listing, found);
    std::sort(found.begin(), found.end(),
              [](const EndedSegment& a, const EndedSegment& b) { return a.made_ns > b.made_ns; });
    const uint64_t room = found.size() > 1 ? room_to_keep(folder) : 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < found.size(); ++i) {
        bytes += found[i].bytes;
        if (i != 0 && (i >= most_kept || bytes > room)) unlinkat(dirfd(listing), found[i].name.data(), 0);
    }
    found.release();
    closedir(listing);
}

}  // namespace ptk::runtime
