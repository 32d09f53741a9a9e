// The files in the segment folder that a watcher cannot use, and why.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ptk {

enum class Skip : uint8_t {
    corrupt,     ///< also cut short, or of another version
    unreadable,  ///< another user's
    not_shared,  ///< the marker of an engine that found no room
    too_many,
};
inline constexpr std::array<std::string_view, 4> skip_names{"corrupt", "unreadable", "not_shared", "too_many"};

/// Whether a process still writes to the segment, or that cannot be told.
bool is_in_use(const std::string& path);

class SkippedFiles {
public:
    struct Entry {
        Skip reason;
        std::string message;
        int64_t in_use_ns;  ///< when it was found, or last seen to have a living writer
    };

    /// The same reason for the same path is counted and told once.
    void add(const std::string& path, Skip reason, std::string message);
    void forget(const std::string& path) { entries_.erase(path); }
    /// Whether there is no use in trying the file again.
    bool is_hopeless(const std::string& path) const;
    /// Forgets the files that are no longer among `paths`, which is sorted.
    void keep_only(const std::vector<std::string>& paths);
    /// Deletes the hopeless files that no process has had in use for this long.
    void remove_unused(int64_t for_ns);

    const std::map<std::string, Entry>& entries() const { return entries_; }
    uint64_t total(Skip reason) const { return totals_[static_cast<size_t>(reason)]; }
    /// The messages since the last call.
    std::vector<std::string> take_news();

private:
    std::map<std::string, Entry> entries_;
    std::array<uint64_t, skip_names.size()> totals_{};
    std::vector<std::string> news_;
};

}  // namespace ptk
