#include "cli/options/shared_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "analysis/findings/limit.hpp"
#include "trace/error.hpp"

namespace ptk {

Option choice_option(const std::string& name, const std::vector<std::string>& words, std::string help,
                     const std::function<void(size_t)>& choose) {
    const auto take = [=](const std::string& text) {
        const auto found = std::ranges::find(words, text);
        if (found == words.end()) {
            throw Error(fmt::format("{} takes {} or {}, not '{}'", name,
                                    fmt::join(words.begin(), words.end() - 1, ", "), words.back(), text));
        }
        choose(static_cast<size_t>(found - words.begin()));
    };
    return {name, fmt::format("{}", fmt::join(words, "|")), std::move(help), take};
}

Option range_option(StepRange& range) {
    return {"--range", "FIRST:LAST", "Only these steps, counted from 0, both included. Either may be left out",
            [&range](std::string_view text) {
                const size_t colon = text.find(':');
                if (colon == std::string_view::npos) {
                    throw Error(fmt::format("--range takes FIRST:LAST, such as 10:20 or 10:, not '{}'", text));
                }
                if (colon != 0) range.first = parse_number("--range", text.substr(0, colon));
                if (colon + 1 != text.size()) range.last = parse_number("--range", text.substr(colon + 1));
                if (range.last < range.first) throw Error(fmt::format("--range {} ends before it begins", text));
            }};
}

void check_range(const StepRange& range, uint64_t total_steps, const std::string& path) {
    const bool chosen = range.first != 0 || range.last != UINT64_MAX;
    if (!chosen || range.first < total_steps) return;
    throw Error(total_steps == 0
                    ? fmt::format("{} has no steps", path)
                    : fmt::format("{} has no step {}: its steps are 0 to {}", path, range.first, total_steps - 1));
}

Option grouping_option(ReportOptions& options) {
    return choice_option("--by", {"op", "weight", "layer", "tensor"},
                         "How to group the ops. A kernel's tensor is the op that launched it",
                         [&options](size_t index) { options.grouping = static_cast<Grouping>(index); });
}

Option top_option(ReportOptions& options) {
    return {"--top", "N", "Show N ops in each table, and all that --full shows",
            [&options](const std::string& text) { options.top = parse_number("--top", text); }};
}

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

Option full_option(ReportOptions& options) {
    return flag("--full", options.full, "Show every lane, phase, setting, line and count, however small");
}

Option requests_option(ReportOptions& options) {
    return flag("--requests", options.requests, "List every request too");
}

Option slow_option(ReportOptions& options) { return flag("--slow", options.slow, "Explain each of the slowest steps"); }

Option reads_option(ReportOptions& options) {
    return flag("--reads", options.reads, "Show weight reads by source, kind and layer");
}

Option step_on_option(InputOptions& options) {
    return {"--step-on", "NAME", "In another tool's trace, make steps of the spans with this name, or part of a name",
            [&options](const std::string& name) {
                if (name.empty()) throw Error("--step-on takes the name of a span, and was given none");
                options.step_on = name;
            }};
}

Option html_option(std::optional<std::string>& path) {
    return {
        "--html", "OUT", "Also write a self-contained page. With -, print the page alone",
        [&path](const std::string& text) {
            // As when OUT is forgotten before a list of runs.
            if (text.ends_with(".ptk") || text.ends_with(".json") || text.ends_with(".gz") || text.starts_with("--")) {
                throw Error(fmt::format("--html takes the page to write, such as run.html, not '{}'", text));
            }
            path = text;
        }};
}

}  // namespace ptk
