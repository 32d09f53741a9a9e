#include "trace/replacement.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <utility>

#include "trace/error.hpp"

namespace ptk {
namespace {

namespace fs = std::filesystem;

/// What a chain of links leads to, whether or not that exists.
std::string end_of_links(fs::path path) {
    constexpr int most_links = 40;
    std::error_code error;
    for (int i = 0; i < most_links && fs::is_symlink(path, error); ++i) {
        path = path.parent_path() / fs::read_symlink(path, error);
    }
    return path;
}

/// /dev/stdout and its like may lead to a plain file, which whoever opened it expects to stay the same one.
bool is_written_in_place(const std::string& path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    return (fs::exists(status) && !fs::is_regular_file(status)) || path.starts_with("/dev/std") ||
           path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

}  // namespace

Replacement::Replacement(const std::string& path, std::string_view start) : target_(end_of_links(path)) {
    if (is_written_in_place(path)) {
        file_ = File::replace(path);
        file_->write(start);
        return;
    }
    while (!claim_predecessor(path) && !start.empty()) {
        if (create(target_, start, path)) return;
        if (std::error_code error; !fs::exists(target_, error)) throw Error(fmt::format("cannot write {}", path));
    }
    // A name may be as long as the file system allows, so the part's is cut.
    constexpr size_t most_name_bytes = 200;
    const fs::path stem =
        fs::path{target_}.parent_path() / fs::path{target_}.filename().native().substr(0, most_name_bytes);
    for (int number = getpid(); !create(fmt::format("{}.{}.part", stem.native(), number), start, path);) ++number;
    if (struct stat earlier{}; predecessor_ && fstat(predecessor_->descriptor(), &earlier) == 0) {
        fchmod(file_->descriptor(), earlier.st_mode & ACCESSPERMS);
    }
}

std::optional<Replacement> Replacement::of_nothing(const std::string& path, std::string_view start) {
    Replacement made;
    made.target_ = path;
    return made.create(path, start, path) ? std::optional{std::move(made)} : std::nullopt;
}

bool Replacement::create(const std::string& path, std::string_view start, const std::string& name) {
    file_ = File::create_new(path, start, name);
    if (file_) provisional_ = path;
    return file_.has_value();
}

bool Replacement::claim_predecessor(const std::string& path) {
    while ((predecessor_ = File::open_to_change(path))) {
        if (!predecessor_->try_lock())
            throw Error(fmt::format("cannot write {}: another pertoken is writing it", path));
        // Its last writer may have replaced it between the opening and the locking.
        if (predecessor_->is_at(path)) return true;
    }
    return false;
}

Replacement::Replacement(Replacement&& other) noexcept
    : file_(std::move(other.file_)),
      predecessor_(std::move(other.predecessor_)),
      target_(std::move(other.target_)),
      provisional_(std::exchange(other.provisional_, {})) {}

Replacement::~Replacement() {
    if (!provisional_.empty()) unlink(provisional_.c_str());
}

void Replacement::commit() {
    // Some file systems tell of a full disk only when the bytes are sent to it.
    const bool is_safe = !predecessor_ || fsync(file_->descriptor()) == 0 || errno == EINVAL;
    const bool is_placed = provisional_.empty() || provisional_ == target_;
    if (!is_safe || (!is_placed && std::rename(provisional_.c_str(), target_.c_str()) != 0)) {
        throw Error(fmt::format("cannot write {}: {}", file_->path(), std::strerror(errno)));
    }
    provisional_.clear();
    predecessor_.reset();
}

std::string Replacement::keep() {
    const std::string path = std::exchange(provisional_, {});
    return path.empty() || path == target_ ? file_->path() : path;
}

}  // namespace ptk
