#include "trace/live/watching/engine_name.hpp"

#include <fmt/core.h>

#include <cstring>

namespace ptk {

EngineName EngineName::of(const SegmentFile& file) {
    const SegmentHeader& header = file.header();
    const auto service = header.service;
    return {.service = {service.data(), strnlen(service.data(), service.size())},
            .program = file.program(),
            .pid = header.pid,
            .process = fmt::format("{:08x}", header.process_key >> 32),
            .start_unix_ns = header.start_unix_ns};
}

}  // namespace ptk
