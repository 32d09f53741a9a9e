// What a running or dead process is called, wherever it is shown.
#pragma once

#include <cstdint>
#include <string>

#include "trace/live/decoding/segment_file.hpp"

namespace ptk {

struct EngineName {
    std::string service;  ///< empty unless the engine was given one
    std::string program;
    uint64_t pid = 0;  ///< as the process itself sees it
    /// Eight hexadecimal digits that tell it from others of the same pid, at another time or in another container.
    std::string process;
    int64_t start_unix_ns = 0;

    static EngineName of(const SegmentFile& file);
    const std::string& shown() const { return service.empty() ? program : service; }
};

}  // namespace ptk
