// Requests in words.
#pragma once

#include <array>
#include <string_view>

#include "analysis/requests/requests.hpp"

namespace ptk {

inline std::string_view wait_text(Wait wait) {
    constexpr std::array<std::string_view, wait_names.size()> texts{
        "its own steps",     "steps shared with another's prefill",
        "another's prefill", "other requests' steps",
        "drafting",          "between steps",
        "being preempted",   "the queue",
        "its own prompt"};
    return texts[index_of(wait)];
}

/// "open" for one that had not ended, and "" where the reason is not known. An engine that hides its queue may
/// hide a request's end too.
inline std::string_view ending_of(const RequestRow& row) {
    if (!row.has_ended) return row.hides_queue ? "" : "open";
    return row.ending == Ending::unknown ? "" : name_of(row.ending);
}

}  // namespace ptk
