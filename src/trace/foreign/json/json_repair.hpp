// A slow JSON reader for what simdjson refuses: text that is cut off, or has the mistakes that real profilers make.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ptk::foreign {

constexpr bool is_json_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

struct Repair {
    enum class Status { whole, cut_off, malformed, too_deep };

    Status status = Status::whole;
    size_t offset = 0;          ///< just past a whole value, or at the fault
    std::string_view expected;  ///< what should have stood at the fault
};

/// Appends to `out` the value that `text` begins with, mended. In strings it mends invalid UTF-8 and bare control
/// characters, backslashes and quotes; elsewhere, trailing commas and missing values. Words such as `nan` stay.
/// Throws PastLimit if `out` grows too long.
Repair repair_value(std::string_view text, std::string& out);

}  // namespace ptk::foreign
