#include "cli/options/quantities.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>
#include <map>
#include <optional>

#include "trace/error.hpp"

namespace ptk {
namespace {

std::optional<int64_t> parse(const std::string& text, const std::map<std::string, double>& units) {
    const size_t digits = text.find_first_not_of("0123456789.");
    if (digits == 0 || digits == std::string::npos) return std::nullopt;
    const std::string number = text.substr(0, digits);
    const auto unit = units.find(text.substr(digits));
    char* end = nullptr;
    const double value = std::strtod(number.c_str(), &end);
    if (*end != '\0' || unit == units.end() || value * unit->second > 1e18) return std::nullopt;
    return std::llround(value * unit->second);
}

}  // namespace

Option time_option(const std::string& name, int64_t& ns, std::string help, bool may_be_zero) {
    return {name, "TIME", std::move(help), [name, &ns, may_be_zero](const std::string& text) {
                const auto value = parse(text, {{"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}});
                if (!value || (*value == 0 && !may_be_zero)) {
                    throw Error(fmt::format("{} takes a time such as 250ms, 10s or 5m, not '{}'", name, text));
                }
                ns = *value;
            }};
}

Option size_option(const std::string& name, int64_t& bytes, std::string help) {
    return {name, "SIZE", std::move(help), [name, &bytes](const std::string& text) {
                const auto value = parse(text, {{"B", 1},
                                                {"kB", 1e3},
                                                {"KB", 1e3},
                                                {"MB", 1e6},
                                                {"GB", 1e9},
                                                {"KiB", 0x1p10},
                                                {"MiB", 0x1p20},
                                                {"GiB", 0x1p30}});
                if (value.value_or(0) == 0) {
                    throw Error(fmt::format("{} takes a size such as 500MB or 2GB, not '{}'", name, text));
                }
                bytes = *value;
            }};
}

}  // namespace ptk
