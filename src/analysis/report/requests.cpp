#include "analysis/report/requests.hpp"

#include <algorithm>
#include <numeric>

namespace ptk {
namespace {

// These bound the memory where ends were lost, or requests join no step.
constexpr size_t most_open = 8192;
constexpr size_t most_ahead = 1 << 16;

int64_t total_of(const WaitTimes& waits) { return std::accumulate(waits.begin(), waits.end(), int64_t{0}); }

Wait wait_in(const Step& step, Role role, bool joined) {
    if (joined) return step.phase == Phase::mixed ? Wait::shared_prefill : Wait::own_steps;
    if (role == Role::draft) return Wait::draft;
    return step.phase == Phase::prefill || step.phase == Phase::mixed ? Wait::other_prefill : Wait::other_steps;
}

std::optional<Quantiles> quantiles_if_any(const std::deque<int64_t>& values) {
    if (values.empty()) return std::nullopt;
    return quantiles_of({values.begin(), values.end()});
}

}  // namespace

void RequestTracker::take(const Mark& mark, uint32_t lane) {
    if (mark.kind < MarkKind::request_joined || mark.kind > MarkKind::request_ended) return;
    if (open_.size() == most_open && !open_.contains(mark.values[0])) open_.erase(open_.begin());
    Request& request = open_[mark.values[0]];
    if (mark.kind == MarkKind::request_joined) {
        if (lane == no_index) return;
        request.lane = lane;
        request.joined_step = steps_;
        return;
    }
    request.ahead.insert(std::ranges::upper_bound(request.ahead, mark.at_ns, {}, &Mark::at_ns), mark);
    if (request.ahead.size() > most_ahead) request.ahead.pop_front();
}

void RequestTracker::report(Request& request, const Mark& mark) {
    LaneState& lane = lanes_[request.lane];
    const auto keep = [this](std::deque<int64_t>& values, int64_t value) {
        values.push_back(value);
        if (values.size() > most_values_) values.pop_front();
    };
    if (mark.kind == MarkKind::request_ended) {
        lane.report.finished += request.counted;
        if (request.counted && mark.values[1] > 1) keep(lane.per_output_token_ns, mark.values[2]);
        return;
    }
    lane.report.requests += !request.counted;
    request.counted = true;
    request.last_token_ns = mark.at_ns;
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

bool RequestTracker::advance(Request& request, int64_t to_ns, Wait wait) {
    const auto pass = [&](int64_t at_ns) {
        if (at_ns <= request.until_ns) return;
        if (request.tokens != 0) request.waits[index_of(wait)] += at_ns - request.until_ns;
        request.until_ns = at_ns;
    };
    for (; !request.ahead.empty() && request.ahead.front().at_ns <= to_ns; request.ahead.pop_front()) {
        const Mark& mark = request.ahead.front();
        pass(mark.at_ns);
        if (counted_) report(request, mark);
        if (mark.kind == MarkKind::request_ended) return false;
        const auto before = static_cast<uint64_t>(mark.kind == MarkKind::request_token ? mark.values[2] : 0);
        request.tokens = static_cast<int64_t>(before + static_cast<uint64_t>(mark.values[1]));
        request.waits = {};
    }
    pass(to_ns);
    return true;
}

void RequestTracker::add(const Catalog& catalog, const Step& step, const Window& window, bool counted) {
    ++steps_;
    for (const Mark& mark : step.marks) take(mark, step.lane);
    const Lane& lane = catalog.lanes[step.lane];
    const auto concerns = [&](const Request& request) {
        if (request.lane == no_index || request.lane == step.lane) return request.lane == step.lane;
        return lane.role == Role::draft && catalog.lanes[request.lane].process == lane.process;
    };
    const auto advance_all = [&](int64_t to_ns, bool in_step) {
        for (auto entry = open_.begin(); entry != open_.end();) {
            Request& request = entry->second;
            const Wait wait = in_step ? wait_in(step, lane.role, request.joined_step == steps_) : Wait::between_steps;
            entry = !concerns(request) || advance(request, to_ns, wait) ? std::next(entry) : open_.erase(entry);
        }
    };
    // A token that comes after a step's end is that step's.
    advance_all(window.begin_ns, false);
    counted_ = counted;
    advance_all(window.end_ns, true);
}

void RequestTracker::add_unattributed(const EventSet& events) {
    for (const Mark& mark : events.marks) take(mark, no_index);
}

std::map<uint32_t, RequestReport> RequestTracker::finish() {
    for (auto& [id, request] : open_) {
        if (request.lane == no_index) continue;
        if (!request.ahead.empty() && !advance(request, request.ahead.back().at_ns, Wait::between_steps)) continue;
        // Seen from its graphs alone, an engine's last request never ends.
        if (request.first_token && request.tokens > request.first_token->values[1] && counted_) {
            lanes_[request.lane].per_output_token_ns.push_back((request.last_token_ns - request.first_token->at_ns) /
                                                               (request.tokens - request.first_token->values[1]));
        }
    }
    std::map<uint32_t, RequestReport> reports;
    for (auto& [index, lane] : lanes_) {
        if (lane.report.requests == 0) continue;
        lane.report.first_token_ns = quantiles_if_any(lane.first_token_ns);
        lane.report.per_output_token_ns = quantiles_if_any(lane.per_output_token_ns);
        lane.report.inter_token_ns = quantiles_if_any(lane.inter_token_ns);
        if (lane.report.inter_token_ns) lane.report.inter_token_ns->max = total_of(lane.report.longest);
        reports.emplace(index, lane.report);
    }
    return reports;
}

}  // namespace ptk
