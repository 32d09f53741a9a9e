// Picks the fields that matter out of the JSON of a Chrome trace.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptk::foreign {

/// One entry of a trace, as text: a number and a string of its digits are the same here. What is absent is empty.
struct JsonEvent {
    std::string_view ph, cat, name, pid, tid, ts, dur;

    // From its `args`.
    std::string_view given_name;  ///< of a process or a thread
    std::string_view correlation, external_id, device, stream, bytes;
    std::string_view op_name, provider, parent_name, result_type;
    std::string_view step_number;
    std::array<uint32_t, 4> result_extent{};
    bool is_empty_object = false;
};

/// What a trace says outside its events.
struct TraceHeader {
    std::string base_time_ns;
    std::string rank;
    std::string world_size;
    std::map<std::string, std::string> device_names;  ///< by id
};

class FieldReader {
public:
    /// How many bytes past the end of any JSON given here must be readable.
    static constexpr size_t padding = 64;

    FieldReader();
    ~FieldReader();

    /// Reads an array of events, and says whether all of `json` was one. The events point into `json` and this object.
    bool read_events(std::string_view json);
    std::span<const JsonEvent> events() const { return events_; }
    /// Whether one of them has enough brackets to pass the limit on nesting, which simdjson does not check.
    bool may_be_too_deep() const { return may_be_too_deep_; }

    /// Takes from an object the members that `header` has a place for. False if it is not valid.
    bool read_header(std::string_view json, TraceHeader& header);

private:
    struct Parser;
    std::unique_ptr<Parser> parser_;
    std::vector<JsonEvent> events_;
    bool may_be_too_deep_ = false;
};

}  // namespace ptk::foreign
