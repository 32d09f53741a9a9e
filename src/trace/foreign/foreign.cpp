#include "trace/foreign/foreign.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "trace/error.hpp"
#include "trace/foreign/json/chrome_json.hpp"
#include "trace/foreign/steps/delivery.hpp"
#include "trace/foreign/timeline/collector.hpp"
#include "trace/limits.hpp"

namespace ptk {

bool looks_foreign(InputStream& file) {
    constexpr std::array<std::string_view, 9> starts{"{",        "[",       " ", "\t", "\r", "\n", "\xef\xbb\xbf",
                                                     "\xff\xfe", "\xfe\xff"};
    const std::string_view head = file.peek(3);
    return std::ranges::any_of(starts, [&](std::string_view start) { return head.starts_with(start); });
}

void read_foreign(InputStream& file, const std::string& step_on, Sink& sink, const OnProgress& on_progress) try {
    foreign::Collector collector{step_on};
    const auto chrome = foreign::read_chrome_json(file, [&](std::span<const foreign::JsonEvent> events) {
        for (const foreign::JsonEvent& event : events) collector.add(event);
        tell_position(on_progress, file);
    });
    if (collector.saw_only_non_events()) {
        throw Error(
            fmt::format("cannot read {}: it is JSON, but not a trace: no entry of the array at byte {} has \"ph\"",
                        file.path(), chrome.events_at));
    }
    TimeGuard guard{sink};
    foreign::deliver(std::move(collector).finish(), chrome, step_on, guard, [&](double share) {
        if (on_progress) on_progress("Working through", share);
    });
} catch (const PastLimit& limit) {
    throw Error(fmt::format("cannot read {}: the trace passes a limit ({})", file.path(), limit.what()));
}

}  // namespace ptk
