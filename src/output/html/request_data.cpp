#include <algorithm>
#include <array>

#include "output/html/columns.hpp"
#include "output/html/json.hpp"
#include "output/words/requests.hpp"

namespace ptk::html {

Json request_rows_json(const Report& report, uint32_t lane, size_t most) {
    std::vector<size_t> numbers;
    for (size_t number = 0; number < report.requests.size(); ++number) {
        if (report.requests[number].lane == lane) numbers.push_back(number);
    }
    const auto slowest = std::ranges::max_element(
        numbers, {}, [&](size_t number) { return report.requests[number].first_token_ns().value_or(0); });
    const size_t count = std::min(numbers.size(), most);
    const size_t middle = std::max(static_cast<size_t>(slowest - numbers.begin()), count / 2);
    const size_t first = std::min(middle - count / 2, numbers.size() - count);

    constexpr std::array keys{"number", "slot",         "cached",     "processed",  "output",     "ending",
                              "cause",  "arrival",      "start",      "token",      "stall",      "resume",
                              "end",    "arrival_step", "start_step", "token_step", "stall_step", "end_step"};
    std::array<Column, keys.size()> columns;
    for (const size_t number : std::span{numbers}.subspan(first, count)) {
        const RequestRow& row = report.requests[number];
        const auto known = [](const std::optional<uint32_t>& value) { return value ? int64_t{*value} : -1; };
        const auto microseconds = [&](int64_t ns) { return (ns - report.origin_ns) / 1000; };
        const auto step = [](const Moment& moment) { return static_cast<int64_t>(moment.step); };
        const Moment start = row.start.is_known() ? row.start : row.end;
        const Moment token = row.first_token.is_known() ? row.first_token : row.end;
        const Moment stall = row.was_stalled() ? row.stall : token;
        const std::array<int64_t, keys.size()> values{static_cast<int64_t>(number),
                                                      known(row.slot),
                                                      known(row.cached_tokens),
                                                      known(row.prompt_tokens),
                                                      static_cast<int64_t>(row.output_tokens),
                                                      row.has_ended ? static_cast<int64_t>(row.ending) : -1,
                                                      static_cast<int64_t>(row.stall_cause),
                                                      microseconds(row.arrival.ns),
                                                      microseconds(start.ns),
                                                      microseconds(token.ns),
                                                      microseconds(stall.ns),
                                                      microseconds(stall.ns + (row.was_stalled() ? row.stall_ns : 0)),
                                                      microseconds(row.end.ns),
                                                      step(row.arrival),
                                                      step(start),
                                                      step(token),
                                                      step(stall),
                                                      step(row.end)};
        for (size_t i = 0; i < keys.size(); ++i) columns[i].add(values[i]);
    }
    Json json{{"count", count}, {"total", numbers.size()}, {"endings", ending_names}};
    for (size_t i = 0; i < wait_names.size(); ++i) json["causes"].push_back(wait_text(static_cast<Wait>(i)));
    for (size_t i = 0; i < keys.size(); ++i) json["columns"][keys[i]] = columns[i].finish();
    return json;
}

}  // namespace ptk::html
