// Numbers as people read them.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "analysis/statistics.hpp"
#include "core/vocabulary.hpp"

namespace ptk {

/// To three significant digits, with no exponent: "0.123", "12.3", "1234".
std::string three_digits(double value);
/// "812 ns", "15.4 ms".
std::string duration_text(double ns);
std::string duration_text(std::integral auto ns) { return duration_text(static_cast<double>(ns)); }
/// "p50 1.20 ms, p90 1.31 ms, p99 2.05 ms, max 2.05 ms".
std::string quantiles_text(const Quantiles& ns);
/// "3.10 MB", in powers of ten.
std::string bytes_text(double bytes);
/// "98.6%"; "<0.1%" for what would round to nothing, and "" if `whole` is zero.
std::string percent_text(double part, double whole);
/// A whole number as it is, and any other to three digits.
std::string amount_text(double value);
/// "1 step", "63 steps".
std::string counted(uint64_t count, std::string_view noun);
/// "576x64", without the trailing ones; "" if unknown.
std::string extent_text(const Shape& shape);

}  // namespace ptk
