// What the operating system said of a step.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "trace/model.hpp"

namespace ptk {

struct Usage {
    /// Of the thread that began the step.
    int64_t off_cpu_ns = 0;
    uint32_t preemptions = 0;
    uint32_t sleeps = 0;
    /// Of its whole process.
    uint64_t storage_bytes = 0;
};

/// The longest that paging in `bytes` of weights can have held a step up. No storage is slower than 10 MB/s, and the
/// system reads mapped files ahead, so a few pages are some other file's.
inline int64_t longest_paging_ns(uint64_t bytes) {
    constexpr uint64_t fewest_bytes = 64 << 10;
    constexpr int64_t most_ns_per_byte = 100;
    if (bytes < fewest_bytes) return 0;
    return static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX / most_ns_per_byte)) * most_ns_per_byte;
}

/// Nothing for a step that was too short to be worth asking about, or that a foreign trace gave.
inline std::optional<Usage> usage_of(const Step& step) {
    for (auto mark = step.marks.rbegin(); mark != step.marks.rend(); ++mark) {
        if (mark->kind != MarkKind::usage || mark->values[0] < 0 || mark->values[2] < 0) continue;
        const auto switches = static_cast<uint64_t>(mark->values[1]);
        return Usage{mark->values[0], static_cast<uint32_t>(switches), static_cast<uint32_t>(switches >> 32),
                     static_cast<uint64_t>(mark->values[2])};
    }
    return std::nullopt;
}

}  // namespace ptk
