#include "output/words/units.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <span>

namespace ptk {
namespace {

std::string scaled(double value, std::span<const std::string_view> units) {
    size_t unit = 0;
    for (; unit + 1 < units.size() && std::abs(value) >= 999.5; ++unit) value /= 1000;
    return fmt::format("{} {}", unit == 0 ? fmt::format("{:.0f}", value) : three_digits(value), units[unit]);
}

}  // namespace

std::string three_digits(double value) {
    const double size = std::abs(value);
    return fmt::format("{:.{}f}", value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}

std::string duration_text(double ns) { return scaled(ns, std::array<std::string_view, 4>{"ns", "µs", "ms", "s"}); }

std::string quantiles_text(const Quantiles& ns) {
    return fmt::format("p50 {}, p90 {}, p99 {}, max {}", duration_text(ns.p50), duration_text(ns.p90),
                       duration_text(ns.p99), duration_text(ns.max));
}

std::string bytes_text(double bytes) {
    return scaled(bytes, std::array<std::string_view, 5>{"B", "kB", "MB", "GB", "TB"});
}

std::string percent_text(double part, double whole) {
    if (whole == 0) return "";
    const double percent = 100 * part / whole;
    return percent > 0 && percent < 0.05 ? "<0.1%" : fmt::format("{:.1f}%", percent);
}

std::string amount_text(double value) {
    return value == std::floor(value) ? fmt::format("{:.0f}", value) : three_digits(value);
}

std::string counted(uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string extent_text(const Shape& shape) {
    size_t rank = shape.extent.size();
    while (rank > 1 && shape.extent[rank - 1] <= 1) --rank;
    if (shape.extent[0] == 0) return "";
    std::string out = std::to_string(shape.extent[0]);
    for (size_t i = 1; i < rank; ++i) out += 'x' + std::to_string(shape.extent[i]);
    return out;
}

}  // namespace ptk
