// Follows requests through the steps, and gives every instant of each to one cause.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "analysis/requests/lane_history.hpp"
#include "analysis/requests/requests.hpp"

namespace ptk {

struct Requests {
    /// By lane. A request that joined no step has no lane, and is left out unless it was given up in the queue.
    std::map<uint32_t, RequestReport> lanes;
    /// In the order of arrival. A request's number is its place here.
    std::vector<RequestRow> rows;
};

class RequestTracker {
public:
    /// Quantiles and rows cover the latest `most_values`.
    explicit RequestTracker(size_t most_values = SIZE_MAX) : most_values_(most_values) {}

    /// Call it for every step, in the source's order. The tokens up to its end are reported if it is `counted`.
    void add(const Catalog& catalog, const Step& step, const Window& window, bool counted);
    void add_unattributed(const EventSet& events);

    /// Drafts have none.
    Requests finish(const Catalog& catalog);

private:
    struct Request {
        RequestRow row{.lane = no_index};
        uint64_t joined_step = UINT64_MAX;
        /// Tokens, preemptions and its end, that the steps have not yet reached. In order of time.
        std::vector<Mark> ahead;
        int64_t tokens = 0;
        bool has_counted_token = false;
        bool has_counted_step = false;
        bool is_preempted = false;
        /// The first of its tokens that was reported.
        std::optional<Mark> first_token;
        /// What it has waited for, from its last token until `until_ns`.
        WaitTimes waits{};
        int64_t until_ns = no_time;

        /// For one whose end is learnt of late, or never.
        void forget_waits_since_last_token();
    };
    struct LaneState {
        RequestReport report;
        LaneHistory history;
        std::deque<int64_t> first_token_ns;
        std::deque<int64_t> per_output_token_ns;
        std::deque<int64_t> inter_token_ns;
        /// A moving mean of the steps that only decode.
        int64_t usual_step_ns = 0;
    };

    Request* request_of(const Mark& mark);
    void take(const Mark& mark);
    void join(const Mark& mark, const Step& step, const Window& window);
    void add_to_history(const Lane& lane, const Step& step, const Window& window, size_t joined);
    void leave_queue(Request& request, int64_t at_ns);
    /// Whether it was given up by then, without ever having joined a step.
    bool has_left_queue(Request& request, int64_t by_ns);
    /// False once the request has ended.
    bool advance(Request& request, int64_t to_ns, Wait wait);
    void add_token(Request& request, const Mark& mark);
    void report(Request& request, const Mark& mark);
    void keep_row(Request& request);

    size_t most_values_;
    uint64_t steps_ = 0;
    bool counted_ = true;
    uint32_t last_lane_ = no_index;
    std::map<int64_t, Request> open_;
    std::map<uint32_t, LaneState> lanes_;
    std::deque<RequestRow> rows_;
};

}  // namespace ptk
