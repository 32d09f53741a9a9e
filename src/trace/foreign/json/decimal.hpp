// Decimal numbers as integers, without going through a double, which loses nanoseconds at epoch size.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ptk::foreign {

/// The largest magnitude that is returned. Any two such numbers can be added or subtracted.
inline constexpr int64_t max_decimal = INT64_MAX / 2;

/// The number in `text` times ten to the power `shift`, rounded to the nearest integer. It may have a sign, a fraction,
/// an exponent and spaces around it. Nothing if it is no number, or too large.
std::optional<int64_t> parse_decimal(std::string_view text, int shift = 0);

}  // namespace ptk::foreign
