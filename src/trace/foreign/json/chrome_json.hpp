// Streams the events out of a file in Chrome's trace format, holding only a small part of it at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "trace/foreign/json/json_fields.hpp"
#include "trace/input/input_stream.hpp"

namespace ptk::foreign {

struct ChromeFile {
    TraceHeader header;
    uint64_t events_at = 0;  ///< the offset of their array
    /// The offset in the text from which nothing could be used, if the file ends early.
    std::optional<uint64_t> cut_at;
};

/// The events are valid only during the call.
using EventHandler = std::function<void(std::span<const JsonEvent>)>;

/// Takes a bare array of events, or an object with `traceEvents`. Throws an Error with the cause and the byte offset.
ChromeFile read_chrome_json(InputStream& file, const EventHandler& on_events);

}  // namespace ptk::foreign
