#include "trace/live/watching/skipped_files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/platform/ticks.hpp"

namespace ptk {
namespace {

bool is_final(Skip reason) { return reason == Skip::corrupt || reason == Skip::not_shared; }

}  // namespace

bool is_in_use(const std::string& path) {
    const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) return true;
    const bool locked = flock(fd, LOCK_SH | LOCK_NB) != 0;
    close(fd);
    return locked;
}

void SkippedFiles::add(const std::string& path, Skip reason, std::string message) {
    if (const auto known = entries_.find(path); known != entries_.end() && known->second.reason == reason) return;
    ++totals_[static_cast<size_t>(reason)];
    news_.push_back(message);
    entries_[path] = {reason, std::move(message), monotonic_ns()};
}

bool SkippedFiles::is_hopeless(const std::string& path) const {
    const auto known = entries_.find(path);
    return known != entries_.end() && is_final(known->second.reason);
}

void SkippedFiles::keep_only(const std::vector<std::string>& paths) {
    std::erase_if(entries_, [&](const auto& entry) { return !std::ranges::binary_search(paths, entry.first); });
}

void SkippedFiles::remove_unused(int64_t for_ns) {
    const int64_t now_ns = monotonic_ns();
    for (auto& [path, entry] : entries_) {
        if (!is_final(entry.reason)) continue;
        if (is_in_use(path) || (now_ns - entry.in_use_ns >= for_ns && unlink(path.c_str()) != 0)) {
            entry.in_use_ns = now_ns;
        }
    }
}

std::vector<std::string> SkippedFiles::take_news() { return std::exchange(news_, {}); }

}  // namespace ptk
