#include "output/export/perfetto_requests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "output/words/requests.hpp"

namespace ptk::perfetto {

void add_requests(Packets& packets, Tracks& tracks, const Catalog& catalog, std::span<const RequestRow> rows) {
    const auto content = [&](const char* name, size_t number) {
        return Content{packets.intern(name), "request", {{"request", static_cast<int64_t>(number)}}};
    };
    for (size_t number = 0; number < rows.size(); ++number) {
        const RequestRow& row = rows[number];
        if (const int64_t ns = row.queue_ns().value_or(0); ns > 0)
            tracks.requests(catalog, row.lane, "queue")
                .add(row.arrival.ns, row.arrival.ns + ns, content("queued", number));
    }
    std::vector<size_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t number) { return rows[number].start.ns; });
    for (const size_t number : order) {
        const RequestRow& row = rows[number];
        if (!row.start.is_known()) continue;
        Rows& slot = tracks.requests(catalog, row.lane, row.slot ? fmt::format("slot {}", *row.slot) : "requests");
        Content prefill = content("prefill", number);
        if (row.cached_tokens) prefill.arguments.push_back({"cached_tokens", int64_t{*row.cached_tokens}});
        if (row.prompt_tokens) prefill.arguments.push_back({"prompt_tokens", int64_t{*row.prompt_tokens}});
        slot.add(row.start.ns, row.first_token.is_known() ? row.first_token.ns : row.end.ns, prefill);
        if (!row.first_token.is_known()) continue;
        Content decode = content("decode", number);
        decode.arguments.push_back({"output_tokens", static_cast<int64_t>(row.output_tokens)});
        if (!ending_of(row).empty()) decode.arguments.push_back({"ending", ending_of(row)});
        if (!row.was_stalled()) {
            slot.add(row.first_token.ns, row.end.ns, decode);
            continue;
        }
        Content stalled = content("stalled", number);
        stalled.arguments.push_back({"cause", name_of(row.stall_cause)});
        slot.add(row.first_token.ns, row.stall.ns, decode);
        slot.add(row.stall.ns, row.stall.ns + row.stall_ns, stalled);
        slot.add(row.stall.ns + row.stall_ns, row.end.ns, decode);
    }
}

}  // namespace ptk::perfetto
