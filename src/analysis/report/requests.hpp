// What requests waited for: their first token, and what filled the time from each token to the next.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string_view>

#include "analysis/ledger/window.hpp"
#include "analysis/statistics.hpp"
#include "trace/model.hpp"

namespace ptk {

/// What a request's lane was doing at an instant between two of its tokens.
enum class Wait : uint8_t {
    own_steps,
    shared_prefill,  ///< a step of its own that also held another's prompt
    other_prefill,   ///< a step without it that held a prompt
    other_steps,
    draft,
    between_steps,
};
inline constexpr std::array<std::string_view, 6> wait_names{"own_steps",   "shared_prefill", "other_prefill",
                                                            "other_steps", "draft",          "between_steps"};
using WaitTimes = std::array<int64_t, wait_names.size()>;

struct RequestReport {
    uint64_t requests = 0;  ///< that got a token
    uint64_t finished = 0;
    uint64_t output_tokens = 0;
    /// Whether that may include tokens that the engine discarded.
    bool output_is_bound = false;
    /// Whether a request may have waited in a queue that the probe cannot see, so that its first token took longer.
    bool leaves_out_queue = false;
    /// Each is absent if it has no values.
    std::optional<Quantiles> first_token_ns;
    std::optional<Quantiles> per_output_token_ns;
    std::optional<Quantiles> inter_token_ns;
    /// The stretches from one token to the next: how many, the parts of all, and those of the longest.
    uint64_t gaps = 0;
    WaitTimes waits{};
    WaitTimes longest{};
};

class RequestTracker {
public:
    /// Quantiles cover the latest `most_values`.
    explicit RequestTracker(size_t most_values) : most_values_(most_values) {}

    /// Call it for every step, in the source's order. The tokens up to its end are reported if it is `counted`.
    void add(const Catalog& catalog, const Step& step, const Window& window, bool counted);
    void add_unattributed(const EventSet& events);

    /// By lane. A request that joined no step has no lane, and is left out.
    std::map<uint32_t, RequestReport> finish();

private:
    struct Request {
        uint32_t lane = no_index;
        uint64_t joined_step = 0;
        /// Tokens, and its end, that the steps have not yet reached. In order of time.
        std::deque<Mark> ahead;
        int64_t tokens = 0;
        bool counted = false;
        /// The first and the latest of its tokens that were reported.
        std::optional<Mark> first_token;
        int64_t last_token_ns = 0;
        /// What it has waited for, from its last token until `until_ns`.
        WaitTimes waits{};
        int64_t until_ns = no_time;
    };
    struct LaneState {
        RequestReport report;
        std::deque<int64_t> first_token_ns;
        std::deque<int64_t> per_output_token_ns;
        std::deque<int64_t> inter_token_ns;
    };

    void take(const Mark& mark, uint32_t lane);
    /// False once the request has ended.
    bool advance(Request& request, int64_t to_ns, Wait wait);
    void report(Request& request, const Mark& mark);

    size_t most_values_;
    uint64_t steps_ = 0;
    bool counted_ = true;
    std::map<int64_t, Request> open_;
    std::map<uint32_t, LaneState> lanes_;
};

}  // namespace ptk
