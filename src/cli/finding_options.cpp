#include "cli/finding_options.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

#include "analysis/limit.hpp"
#include "trace/error.hpp"

namespace ptk {

Option bandwidth_option(std::map<std::string, std::string>& facts) {
    const auto take = [&facts](const std::string& text) {
        const size_t equals = text.rfind('=');
        const std::string device = equals != std::string::npos ? text.substr(0, equals) : "";
        const char* number = text.c_str() + (equals != std::string::npos ? equals + 1 : 0);
        char* end = nullptr;
        const double gigabytes = std::strtod(number, &end);
        if (*end != '\0' || std::isnan(gigabytes) || gigabytes < 0.001 || gigabytes > 1e6) {
            throw Error(fmt::format("--bandwidth takes GB/s, such as 936 or cpu=51.2, not '{}'", text));
        }
        const std::string fact = device == "cpu"  ? memory_bandwidth_fact
                                 : device.empty() ? device_bandwidth_fact
                                                  : device_bandwidth_fact + ('.' + device);
        facts[fact] = std::to_string(std::llround(gigabytes * 1e9));
    };
    return {.names = "--bandwidth",
            .value_name = "[DEVICE=]GB/s",
            .help = "The memory bandwidth of every device, or of one. This machine's is measured, and is called cpu",
            .take = take,
            .repeats = true};
}

Option slow_option(ReportOptions& options) { return flag("--slow", options.slow, "Explain each of the slowest steps"); }

Option reads_option(ReportOptions& options) {
    return flag("--reads", options.reads, "Show weight reads by source, kind and layer");
}

}  // namespace ptk
