#include "trace/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "trace/error.hpp"

namespace ptk {
namespace {

constexpr int write_flags = O_WRONLY | O_CREAT | O_CLOEXEC;
constexpr mode_t write_mode = 0666;

[[noreturn]] void fail(std::string_view action, const std::string& path) {
    const char* const hint = errno == EFBIG ? " for the limit on file size (ulimit -f)" : "";
    throw Error(fmt::format("cannot {} {}: {}{}", action, path, std::strerror(errno), hint));
}

}  // namespace

std::string name_without_folders(std::string_view path) {
    while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
    return std::string{path.substr(path.rfind('/') + 1)};
}

File File::open_to_read(const std::string& path) {
    const bool is_stdin = path == "-";
    const int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) fail("read", path);
    return {fd, is_stdin ? "standard input" : path};
}

File File::open_plain(const std::string& path) {
    const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) fail("read", name_without_folders(path));
    return {fd, path};
}

std::optional<File> File::open_to_change(const std::string& path) {
    const int fd = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) return std::nullopt;
    if (fd < 0) fail("write", path);
    return File{fd, path};
}

File File::replace(const std::string& path) {
    const int fd = open(path.c_str(), write_flags | O_TRUNC, write_mode);
    if (fd < 0) fail("write", path);
    return {fd, path};
}

std::optional<File> File::create_then_name([[maybe_unused]] const std::string& path,
                                           [[maybe_unused]] std::string_view start,
                                           [[maybe_unused]] const std::string& name) {
#ifdef O_TMPFILE
    if (start.empty() || access(path.c_str(), F_OK) == 0) return std::nullopt;
    const std::string folder = path.substr(0, path.rfind('/') + 1) + '.';
    const int fd = open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, write_mode);
    if (fd < 0) return std::nullopt;
    File file{fd, name};
    file.try_lock();
    file.write(start);
    const std::string unnamed = fmt::format("/proc/self/fd/{}", file.fd_);
    if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return file;
#endif
    return std::nullopt;
}

std::optional<File> File::create_new(const std::string& path, std::string_view start, const std::string& name) {
    const std::string& shown = name.empty() ? path : name;
    if (std::optional<File> made = create_then_name(path, start, shown)) return made;
    const int fd = open(path.c_str(), write_flags | O_EXCL, write_mode);
    if (fd < 0 && errno == EEXIST) return std::nullopt;
    if (fd < 0) fail("write", shown);
    File file{fd, shown};
    if (!file.try_lock()) return std::nullopt;
    file.write(start);
    return file;
}

bool File::try_lock() const { return flock(fd_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

bool File::is_at(const std::string& path) const {
    struct stat own {};
    struct stat there {};
    return fstat(fd_, &own) == 0 && stat(path.c_str(), &there) == 0 && own.st_dev == there.st_dev &&
           own.st_ino == there.st_ino;
}

File File::duplicate() const {
    File copy{fcntl(fd_, F_DUPFD_CLOEXEC, 0), path_};
    if (copy.fd_ < 0) fail("write", path_);
    copy.position_ = position_;
    return copy;
}

File::File(File&& other) noexcept { *this = std::move(other); }

File& File::operator=(File&& other) noexcept {
    std::swap(fd_, other.fd_);
    path_.swap(other.path_);
    peeked_.swap(other.peeked_);
    std::swap(position_, other.position_);
    return *this;
}

File::~File() {
    if (fd_ >= 0) close(fd_);
}

size_t File::read_unbuffered(std::span<char> out) {
    size_t filled = 0;
    while (filled < out.size()) {
        const ssize_t count = ::read(fd_, out.data() + filled, out.size() - filled);
        if (count == 0) break;
        if (count < 0 && errno != EINTR) fail("read", path_);
        if (count > 0) filled += static_cast<size_t>(count);
    }
    return filled;
}

size_t File::read(std::span<char> out) {
    size_t filled = peeked_.copy(out.data(), out.size());
    peeked_.erase(0, filled);
    filled += read_unbuffered(out.subspan(filled));
    position_ += filled;
    return filled;
}

std::string_view File::peek(size_t size) {
    if (const size_t held = peeked_.size(); held < size) {
        peeked_.resize(size);
        peeked_.resize(held + read_unbuffered(std::span{peeked_}.subspan(held)));
    }
    return std::string_view{peeked_}.substr(0, size);
}

void File::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(fd_, bytes.data(), bytes.size());
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) fail("write", path_);
        bytes.remove_prefix(static_cast<size_t>(count));
        position_ += static_cast<size_t>(count);
    }
}

std::optional<uint64_t> File::size() const {
    struct stat status {};
    if (fstat(fd_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return status.st_size;
}

}  // namespace ptk
