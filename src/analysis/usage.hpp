// What the operating system said of a step.
#pragma once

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
