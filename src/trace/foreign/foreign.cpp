#include "trace/foreign/foreign.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "trace/error.hpp"
#include "trace/foreign/json/chrome_json.hpp"
#include "trace/foreign/nsight/nsight.hpp"
#include "trace/foreign/steps/delivery.hpp"
#include "trace/foreign/timeline/collector.hpp"
#include "trace/foreign/timeline/merging.hpp"

namespace ptk {

void ForeignRun::add_json(InputStream& file, const OnProgress& on_progress) {
    foreign::Collector collector{step_on_, names_, foreign::RanksBy::label};
    foreign::ChromeFile chrome;
    try {
        chrome = foreign::read_chrome_json(file, [&](std::span<const foreign::JsonEvent> events) {
            for (const foreign::JsonEvent& event : events) collector.add(event);
            tell_position(on_progress, file);
        });
    } catch (const PastLimit&) {
        throw;
    } catch (const Error& error) {
        if (collector.saw_event()) throw;
        throw NotReadable{error.what()};
    }
    if (collector.saw_only_non_events()) {
        throw NotReadable{
            fmt::format("cannot read {}: it is JSON, but not a trace: no entry of the array at byte {} has \"ph\"",
                        file.path(), chrome.events_at)};
    }
    foreign::Timeline& timeline = files_.emplace_back(std::move(collector).finish(chrome.header, file.path()));
    for (foreign::Rank& rank : timeline.ranks) rank.cut_at = chrome.cut_at;
}

void ForeignRun::add_nsight(InputStream& file, const OnProgress& on_progress) {
    files_.push_back(foreign::read_nsight(file, step_on_, names_, on_progress));
}

void ForeignRun::deliver(Sink& sink, std::vector<std::string> notes, const OnProgress& on_progress) && {
    foreign::Timeline timeline = foreign::merge(std::move(files_));
    std::ranges::move(notes, std::back_inserter(timeline.notes));
    foreign::deliver(std::move(timeline), step_on_, sink, [&](double share) {
        if (on_progress) on_progress("Working through", share);
    });
}

}  // namespace ptk
