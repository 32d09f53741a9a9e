#include "analysis/requests/tracker.hpp"

#include <algorithm>
#include <utility>

#include "analysis/advice/settings.hpp"
#include "analysis/ledger/batch.hpp"

namespace ptk {
namespace {

// These bound the memory where ends were lost, or requests join no step.
constexpr size_t most_open = 8192;
constexpr size_t most_ahead = 1 << 16;
/// Keeps a corrupt input's times from overflowing.
constexpr int64_t oldest_ns = int64_t{1} << 50;
/// A reader notices a pause of this length.
constexpr int64_t shortest_stall_ns = 100'000'000;
constexpr double nearly_full = 0.9;

Wait wait_in(const Step& step, Role role, bool joined) {
    if (joined) return step.phase == Phase::mixed ? Wait::shared_prefill : Wait::own_steps;
    if (role == Role::draft) return Wait::draft;
    return has_prompt(step.phase) ? Wait::other_prefill : Wait::other_steps;
}

uint32_t count_in(int64_t value) { return static_cast<uint32_t>(std::clamp<int64_t>(value, 0, UINT32_MAX)); }

int64_t arrival_of(const Mark& mark, int64_t age_ns) { return mark.at_ns - std::clamp<int64_t>(age_ns, 0, oldest_ns); }

std::optional<Quantiles> quantiles_if_any(const auto& values) {
    if (values.empty()) return std::nullopt;
    return quantiles_of({values.begin(), values.end()});
}

}  // namespace

void RequestTracker::Request::forget_waits_since_last_token() {
    if (!row.first_token.is_known()) return;
    for (size_t i = 0; i < waits.size(); ++i) row.waits[i] -= std::exchange(waits[i], 0);
    until_ns = row.last_token_ns;
}

/// Null for a mark that is about no request.
RequestTracker::Request* RequestTracker::request_of(const Mark& mark) {
    const bool is_of_request = (mark.kind >= MarkKind::request_joined && mark.kind <= MarkKind::request_ended) ||
                               (mark.kind >= MarkKind::request_slot && mark.kind <= MarkKind::request_ending);
    if (!is_of_request) return nullptr;
    if (open_.size() == most_open && !open_.contains(mark.values[0])) open_.erase(open_.begin());
    return &open_[mark.values[0]];
}

void RequestTracker::take(const Mark& mark) {
    Request* request = mark.kind != MarkKind::request_joined ? request_of(mark) : nullptr;
    if (request == nullptr) return;
    RequestRow& row = request->row;
    switch (mark.kind) {
        case MarkKind::request_slot:
            row.slot = count_in(mark.values[1]);
            return;
        case MarkKind::request_prompt:
            row.cached_tokens = count_in(mark.values[1]);
            row.prompt_tokens = count_in(mark.values[2]);
            return;
        case MarkKind::request_repeated:
            row.repeated_tokens = count_in(mark.values[1]);
            return;
        case MarkKind::request_ending:
            if (count_in(mark.values[1]) < ending_names.size())
                row.ending = static_cast<Ending>(count_in(mark.values[1]));
            if (!row.arrival.is_known()) row.arrival.ns = arrival_of(mark, mark.values[2]);
            return;
        default:
            request->ahead.insert(std::ranges::upper_bound(request->ahead, mark.at_ns, {}, &Mark::at_ns), mark);
            if (request->ahead.size() > most_ahead)
                request->ahead.erase(request->ahead.begin(), request->ahead.begin() + most_ahead / 2);
    }
}

void RequestTracker::leave_queue(Request& request, int64_t at_ns) {
    RequestRow& row = request.row;
    const LaneHistory& history = lanes_[row.lane].history;
    request.until_ns = std::max(at_ns, row.arrival.ns);
    row.arrival.step = history.step_at(row.arrival.ns);
    row.waits[index_of(Wait::queue)] = request.until_ns - row.arrival.ns;
    const LaneHistory::Busy busy = history.between(row.arrival.ns, request.until_ns);
    row.without_slot_ns = busy.slots_full_ns;
    row.without_cache_ns = busy.cache_full_ns;
    if (busy.prompt_ns >= shortest_stall_ns) row.behind_prompts_ns = busy.prompt_ns;
}

void RequestTracker::join(const Mark& mark, const Step& step, const Window& window) {
    Request& request = *request_of(mark);
    RequestRow& row = request.row;
    request.joined_step = steps_;
    row.lane = last_lane_ = step.lane;
    if (row.start.is_known()) return;
    row.hides_queue = (batch_facts_of(step).bounds & bit_of(Bound::first_token)) != 0;
    // It has no age once it has had a token, which then came before the input began.
    row.has_arrival = mark.values[1] > 0;
    row.arrival.ns = row.has_arrival ? arrival_of(mark, mark.values[1]) : window.begin_ns;
    leave_queue(request, window.begin_ns);
    row.start = {request.until_ns, steps_};
    if (!row.has_arrival || row.arrival.ns >= window.begin_ns - window.between_ns) row.arrival.step = steps_;
}

void RequestTracker::report(Request& request, const Mark& mark) {
    LaneState& lane = lanes_[request.row.lane];
    const auto keep = [this](std::deque<int64_t>& values, int64_t value) {
        values.push_back(value);
        if (values.size() > most_values_) values.pop_front();
    };
    if (mark.kind == MarkKind::request_ended) {
        lane.report.finished += request.has_counted_token;
        if (request.has_counted_token && mark.values[1] > 1) keep(lane.per_output_token_ns, mark.values[2]);
        return;
    }
    lane.report.requests += !std::exchange(request.has_counted_token, true);
    if (mark.kind == MarkKind::request_first_token) request.first_token = mark;
    lane.report.output_tokens += static_cast<uint64_t>(mark.values[1]);
    if (mark.kind == MarkKind::request_first_token) return keep(lane.first_token_ns, mark.values[2]);
    // The token before it was lost, or came before the input began.
    if (request.tokens == 0 || request.tokens != mark.values[2]) return;
    ++lane.report.gaps;
    keep(lane.inter_token_ns, total_of(request.waits));
    for (size_t i = 0; i < request.waits.size(); ++i) lane.report.waits[i] += request.waits[i];
    if (total_of(request.waits) > total_of(lane.report.longest)) lane.report.longest = request.waits;
}

void RequestTracker::add_token(Request& request, const Mark& mark) {
    RequestRow& row = request.row;
    const LaneState& lane = lanes_[row.lane];
    const int64_t behind_ns = request.waits[index_of(Wait::other_prefill)] +
                              std::max<int64_t>(request.waits[index_of(Wait::shared_prefill)] - lane.usual_step_ns, 0);
    if (behind_ns >= shortest_stall_ns) row.behind_prompts_ns += behind_ns;
    if (!row.first_token.is_known()) {
        row.first_token = {request.until_ns, steps_};
        if (mark.kind == MarkKind::request_first_token && !row.has_arrival) {
            // Its joins had no age, as in recordings of the first release.
            row.arrival.ns = std::min(arrival_of(mark, mark.values[2]), row.start.ns);
            row.waits[index_of(Wait::queue)] = row.start.ns - row.arrival.ns;
            for (const Wait own : {Wait::own_steps, Wait::shared_prefill})
                row.waits[index_of(Wait::own_prefill)] += std::exchange(row.waits[index_of(own)], 0);
        }
        row.has_arrival = mark.kind == MarkKind::request_first_token;
    } else {
        row.later_tokens += count_in(mark.values[1]);
        if (request.tokens == mark.values[2] && total_of(request.waits) > row.stall_ns) {
            row.stall_ns = total_of(request.waits);
            row.stall_cause = static_cast<Wait>(std::ranges::max_element(request.waits) - request.waits.begin());
            row.stall = {row.last_token_ns, lane.history.step_at(row.last_token_ns + row.stall_ns / 2)};
        }
    }
    row.last_token_ns = request.until_ns;
    const auto before = static_cast<uint64_t>(mark.kind == MarkKind::request_token ? mark.values[2] : 0);
    request.tokens = static_cast<int64_t>(before + static_cast<uint64_t>(mark.values[1]));
    row.output_tokens = count_in(request.tokens);
    request.is_preempted = false;
    request.waits = {};
}

bool RequestTracker::advance(Request& request, int64_t to_ns, Wait wait) {
    RequestRow& row = request.row;
    const auto pass = [&](int64_t at_ns) {
        if (at_ns <= request.until_ns) return;
        const bool is_own = wait == Wait::own_steps || wait == Wait::shared_prefill;
        const Wait cause = request.is_preempted                                       ? Wait::preempted
                           : is_own && row.has_arrival && !row.first_token.is_known() ? Wait::own_prefill
                                                                                      : wait;
        request.waits[index_of(cause)] += at_ns - request.until_ns;
        row.waits[index_of(cause)] += at_ns - request.until_ns;
        request.until_ns = at_ns;
    };
    size_t reached = 0;
    for (; reached < request.ahead.size() && request.ahead[reached].at_ns <= to_ns; ++reached) {
        const Mark& mark = request.ahead[reached];
        if (mark.kind == MarkKind::request_ended && mark.at_ns <= row.last_token_ns)
            request.forget_waits_since_last_token();
        pass(mark.at_ns);
        if (mark.kind == MarkKind::request_preempted) {
            request.is_preempted = true;
            ++row.preemptions;
            continue;
        }
        if (counted_) report(request, mark);
        if (mark.kind == MarkKind::request_ended) {
            row.has_ended = true;
            return false;
        }
        add_token(request, mark);
    }
    request.ahead.erase(request.ahead.begin(), request.ahead.begin() + static_cast<ptrdiff_t>(reached));
    pass(to_ns);
    return true;
}

void RequestTracker::keep_row(Request& request) {
    RequestRow& row = request.row;
    row.end = {request.until_ns, lanes_[row.lane].history.step_at(request.until_ns)};
    // A probe drops a request that turns out to have been none, which leaves it with no ending and no token.
    const bool is_none = row.has_ended && row.ending == Ending::unknown && row.output_tokens == 0 && !row.prompt_tokens;
    if (is_none || !(request.has_counted_token || request.has_counted_step)) return;
    rows_.push_back(row);
    if (rows_.size() > most_values_) rows_.pop_front();
}

void RequestTracker::add_to_history(const Lane& lane, const Step& step, const Window& window, size_t joined) {
    LaneState& state = lanes_[step.lane];
    const BatchFacts batch = batch_facts_of(step);
    const bool is_full = joined >= number_setting(lane, "slots").value_or(has_prompt(step.phase) ? UINT32_MAX : 1);
    state.history.add(steps_, window,
                      is_full                                           ? &LaneHistory::Busy::slots_full_ns
                      : batch.cache_use >= nearly_full || batch.refused ? &LaneHistory::Busy::cache_full_ns
                      : has_prompt(step.phase)                          ? &LaneHistory::Busy::prompt_ns
                                                                        : nullptr);
    if (batch.refused && counted_) {
        ++state.report.refused_steps;
        state.report.refused_ns += window.wall_ns();
    }
    if (step.phase == Phase::decode) {
        state.usual_step_ns += (window.wall_ns() - state.usual_step_ns) / (state.usual_step_ns == 0 ? 1 : 8);
    }
}

void RequestTracker::add(const Catalog& catalog, const Step& step, const Window& window, bool counted) {
    const Lane& lane = catalog.lanes[step.lane];
    const bool is_refused = batch_facts_of(step).refused;
    size_t joined = 0;
    for (const Mark& mark : step.marks) {
        mark.kind == MarkKind::request_joined ? join(mark, step, window) : take(mark);
        joined += mark.kind == MarkKind::request_joined;
    }
    const auto concerns = [&](const RequestRow& row) {
        if (row.lane == no_index || row.lane == step.lane) return row.lane == step.lane;
        return lane.role == Role::draft && catalog.lanes[row.lane].process == lane.process;
    };
    const auto advance_all = [&](int64_t to_ns, bool in_step) {
        for (auto entry = open_.begin(); entry != open_.end();) {
            Request& request = entry->second;
            const bool is_joined = request.joined_step == steps_;
            // A server that cannot place one token fails every request, in that batch or not.
            if (in_step && request.row.lane == step.lane) request.row.was_refused = is_refused;
            request.has_counted_step |= in_step && is_joined && counted_;
            const Wait wait = in_step ? wait_in(step, lane.role, is_joined) : Wait::between_steps;
            const bool goes_on =
                concerns(request.row) ? advance(request, to_ns, wait) : !has_left_queue(request, to_ns);
            if (!goes_on && request.row.lane != no_index) keep_row(request);
            entry = goes_on ? std::next(entry) : open_.erase(entry);
        }
    };
    // A token that comes after a step's end is that step's.
    advance_all(window.begin_ns, false);
    counted_ = counted;
    if (joined != 0 || lanes_.contains(step.lane)) add_to_history(lane, step, window, joined);
    advance_all(window.end_ns, true);
    ++steps_;
}

bool RequestTracker::has_left_queue(Request& request, int64_t by_ns) {
    RequestRow& row = request.row;
    const bool was_given_up = row.ending == Ending::cancelled || row.ending == Ending::error;
    if (row.lane != no_index || !was_given_up || last_lane_ == no_index || request.ahead.size() != 1) return false;
    // Its steps may come later than the mark of its end.
    if (request.ahead.front().kind != MarkKind::request_ended || request.ahead.front().at_ns > by_ns) return false;
    row.lane = last_lane_;
    row.has_arrival = row.has_ended = true;
    request.has_counted_step = counted_;
    leave_queue(request, request.ahead.front().at_ns);
    return true;
}

void RequestTracker::add_unattributed(const EventSet& events) {
    for (const Mark& mark : events.marks) take(mark);
}

Requests RequestTracker::finish(const Catalog& catalog) {
    for (auto& [id, request] : open_) {
        RequestRow& row = request.row;
        if (row.lane == no_index) {
            if (has_left_queue(request, INT64_MAX)) keep_row(request);
            continue;
        }
        if (!request.ahead.empty()) advance(request, request.ahead.back().at_ns, Wait::between_steps);
        if (row.hides_queue && !row.has_ended) request.forget_waits_since_last_token();
        keep_row(request);
        // Seen from its graphs alone, an engine's last request never ends.
        if (!row.has_ended && request.first_token && request.tokens > request.first_token->values[1] && counted_) {
            lanes_[row.lane].per_output_token_ns.push_back((row.last_token_ns - request.first_token->at_ns) /
                                                           (request.tokens - request.first_token->values[1]));
        }
    }
    Requests requests{.rows = {rows_.begin(), rows_.end()}};
    rows_.clear();
    std::erase_if(requests.rows, [&](const RequestRow& row) { return catalog.lanes[row.lane].role != Role::main; });
    std::ranges::stable_sort(requests.rows, {}, [](const RequestRow& row) { return row.arrival.ns; });
    std::map<uint32_t, std::vector<int64_t>> queues;
    for (const RequestRow& row : requests.rows) {
        RequestReport& report = lanes_[row.lane].report;
        report.cached_tokens += row.cached_tokens.value_or(0);
        report.prompt_tokens += row.prompt_tokens.value_or(0);
        report.repeated_tokens += row.repeated_tokens;
        report.failed += row.ending == Ending::error;
        report.cancelled += row.ending == Ending::cancelled;
        if (const auto ns = row.queue_ns()) queues[row.lane].push_back(*ns);
    }
    for (auto& [index, lane] : lanes_) {
        if (lane.report.requests == 0 && lane.report.refused_steps == 0) continue;
        lane.report.first_token_ns = quantiles_if_any(lane.first_token_ns);
        lane.report.queue_ns = quantiles_if_any(queues[index]);
        lane.report.per_output_token_ns = quantiles_if_any(lane.per_output_token_ns);
        lane.report.inter_token_ns = quantiles_if_any(lane.inter_token_ns);
        if (lane.report.inter_token_ns) lane.report.inter_token_ns->max = total_of(lane.report.longest);
        requests.lanes.emplace(index, lane.report);
    }
    return requests;
}

}  // namespace ptk
