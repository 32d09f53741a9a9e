#include "runtime/steps/requests.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/base/hash.hpp"
#include "runtime/probe_api/probe_api.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/segment/threads.hpp"
#include "runtime/steps/request_metrics.hpp"
#include "runtime/steps/step_metrics.hpp"

namespace ptk::runtime {
namespace {

constexpr uint32_t max_requests = 4096;

struct Entry {
    uint64_t id;  ///< 0 while the entry is free
    uint32_t lane;
    bool has_started;
    bool is_running;
    PromptTokens prompt;
    uint64_t tokens;
    Ticks arrival;
    Ticks first_token;
    Ticks last_token;
};

// All written under the step lock.
constinit std::array<Entry, max_requests> requests{};
constinit uint64_t last_request = 0;
constinit uint32_t open_requests = 0;

/// Changes an open request under the lock, and returns it as it was.
template <class Change>
std::optional<Entry> change(pertoken_request request, Change apply) {
    if (request.id == 0) return std::nullopt;
    const StepLock lock;
    if (!lock) return std::nullopt;
    Entry& entry = requests[request.id % max_requests];
    if (entry.id != request.id) return std::nullopt;
    const Entry before = entry;
    apply(entry);
    return before;
}

void mark(MarkKind kind, uint64_t id, uint64_t second, uint64_t third, pertoken_step step = {}, Ticks time = {}) {
    const MarkFields fields{
        .kind = kind,
        .step = step,
        .values = {static_cast<int64_t>(id), static_cast<int64_t>(second), static_cast<int64_t>(third)},
        .time = time};
    pertoken_private_record_mark(&fields);
}

pertoken_request open_request(pertoken_lane lane, Ticks arrival) {
    const StepLock lock;
    if (!lock) return {};
    if (open_requests == max_requests) {
        lose(Loss::table_full);
        return {};
    }
    // Each process counts from somewhere else, since a mark outside any step does not say whose it is.
    if (last_request == 0) last_request = hash_word(hash_word(1, static_cast<uint64_t>(getpid())), raw(arrival)) >> 12;
    while (requests[++last_request % max_requests].id != 0) {
    }
    ++open_requests;
    requests[last_request % max_requests] = {
        .id = last_request, .lane = lane.id, .arrival = arrival, .last_token = arrival};
    return {last_request};
}

void count_as(const RequestMetrics& metrics, bool is_running, double amount) {
    const pertoken_gauge gauge = is_running ? metrics.running : metrics.waiting;
    if (gauge.id != 0) pertoken_gauge_add(gauge, amount);
}

void move_to(const RequestMetrics& metrics, bool is_running) {
    count_as(metrics, !is_running, -1);
    count_as(metrics, is_running, 1);
}

/// `given` is null for now.
void add_tokens(pertoken_request request, uint32_t tokens, const Ticks* given) {
    if (tokens == 0) return;
    Ticks time{};
    const std::optional<Entry> before = change(request, [&](Entry& entry) {
        entry.last_token = time = given != nullptr ? *given : now();
        if (entry.tokens == 0) entry.first_token = time;
        entry.tokens += tokens;
    });
    if (!before) return;
    const RequestMetrics& metrics = request_metrics(before->lane);
    const uint64_t waited_ns = elapsed_ns(before->last_token, time);
    if (before->tokens == 0) {
        mark(MarkKind::request_first_token, request.id, tokens, waited_ns, {}, time);
        pertoken_histogram_record(metrics.first_token, waited_ns);
    } else {
        mark(MarkKind::request_token, request.id, tokens, before->tokens, {}, time);
        pertoken_histogram_record(metrics.between, waited_ns);
    }
}

void end_request(pertoken_request request, Ending ending, bool at_last_token) {
    const std::optional<Entry> ended = change(request, [](Entry& entry) {
        entry.id = 0;
        --open_requests;
    });
    if (!ended) return;
    const RequestMetrics& metrics = request_metrics(ended->lane);
    count_as(metrics, ended->is_running, -1);
    const Ticks end = at_last_token ? ended->last_token : now();
    const uint64_t duration_ns = elapsed_ns(ended->arrival, end);
    const uint64_t per_token_ns = ended->tokens > 1 ? elapsed_ns(ended->first_token, end) / (ended->tokens - 1) : 0;
    if (ended->tokens > 1) pertoken_histogram_record(metrics.per_token, per_token_ns);
    if (ended->tokens != 0 || !at_last_token) {
        pertoken_histogram_record(metrics.duration, duration_ns);
        mark(MarkKind::request_ending, request.id, index_of(ending), duration_ns, {}, end);
    }
    mark(MarkKind::request_ended, request.id, ended->tokens, per_token_ns, {}, end);
}

}  // namespace

void forget_requests() {
    if (last_request == 0) return;
    requests = {};
    last_request = 0;
    open_requests = 0;
}

}  // namespace ptk::runtime

using namespace ptk;
using namespace ptk::runtime;

pertoken_request pertoken_request_begin(pertoken_lane lane) {
    return PERTOKEN_ON() ? pertoken_private_request_begin_at(lane, now()) : pertoken_request{};
}

pertoken_request pertoken_request_begin_after(pertoken_lane lane, uint64_t waited_ns) {
    if (!PERTOKEN_ON()) return {};
    const Ticks time = now();
    const double ticks = static_cast<double>(waited_ns) / current_ns_per_tick(time);
    if (ticks < static_cast<double>(raw(time)))
        return pertoken_private_request_begin_at(lane, Ticks{raw(time) - static_cast<uint64_t>(ticks)});
    lose(Loss::invalid_timestamp);
    return pertoken_private_request_begin_at(lane, time);
}

void pertoken_private_lane_serves(pertoken_lane lane, bool hides_queue) {
    if (!PERTOKEN_ON() || lane.id > defined(DefinitionType::lane)) return;
    prepare_request_metrics(lane.id, hides_queue);
    for (const Phase phase : {Phase::prefill, Phase::decode, Phase::mixed}) prepare_step_metrics(lane.id, phase);
}

pertoken_request pertoken_private_request_begin_at(pertoken_lane lane, Ticks arrival) {
    if (!PERTOKEN_ON()) return {};
    if (lane.id > defined(DefinitionType::lane)) {
        lose(Loss::invalid_argument);
        return {};
    }
    prepare_request_metrics(lane.id, false);
    const pertoken_request request = open_request(lane, arrival);
    if (request.id != 0) count_as(request_metrics(lane.id), false, 1);
    return request;
}

void pertoken_request_join(pertoken_request request, pertoken_step step) {
    if (step.id == 0) return;
    const std::optional<Entry> before =
        change(request, [](Entry& entry) { entry.has_started = entry.is_running = true; });
    if (!before) return;
    // Its age matters only before its first token, and costs a clock read and room in a recording.
    const uint64_t age_ns = before->tokens == 0 ? elapsed_ns(before->arrival, now()) : 0;
    mark(MarkKind::request_joined, request.id, age_ns, 0, step);
    if (before->is_running) return;
    const RequestMetrics& metrics = request_metrics(before->lane);
    move_to(metrics, true);
    if (!before->has_started && metrics.queue.id != 0) pertoken_histogram_record(metrics.queue, age_ns);
}

void pertoken_private_request_set_slot(pertoken_request request, uint32_t slot) {
    if (change(request, [](Entry&) {})) mark(MarkKind::request_slot, request.id, slot, 0);
}

void pertoken_private_request_set_prompt(pertoken_request request, PromptTokens prompt) {
    // Counters cannot fall, so the entry keeps the most that they have been given.
    const std::optional<Entry> before = change(request, [&](Entry& entry) {
        entry.prompt = {std::max(entry.prompt.cached, prompt.cached),
                        std::max(entry.prompt.processed, prompt.processed),
                        std::max(entry.prompt.repeated, prompt.repeated)};
    });
    if (!before) return;
    const RequestMetrics& metrics = request_metrics(before->lane);
    pertoken_counter_add(metrics.cached_tokens, prompt.cached - std::min(prompt.cached, before->prompt.cached));
    pertoken_counter_add(metrics.processed_tokens,
                         prompt.processed - std::min(prompt.processed, before->prompt.processed));
    mark(MarkKind::request_prompt, request.id, prompt.cached, prompt.processed);
    if (prompt.repeated != 0 || before->prompt.repeated != 0)
        mark(MarkKind::request_repeated, request.id, std::min(prompt.repeated, prompt.processed), 0);
}

void pertoken_request_set_slot(pertoken_request request, uint32_t slot) {
    pertoken_private_request_set_slot(request, slot);
}

void pertoken_request_set_prompt(pertoken_request request, uint32_t cached, uint32_t processed, uint32_t repeated) {
    pertoken_private_request_set_prompt(request, {cached, processed, repeated});
}

void pertoken_request_preempt(pertoken_request request) {
    const std::optional<Entry> before = change(request, [](Entry& entry) { entry.is_running = false; });
    if (!before || !before->is_running) return;
    const RequestMetrics& metrics = request_metrics(before->lane);
    move_to(metrics, false);
    pertoken_counter_add(metrics.preemptions, 1);
    mark(MarkKind::request_preempted, request.id, 0, 0);
}

void pertoken_request_add_tokens(pertoken_request request, uint32_t tokens) { add_tokens(request, tokens, nullptr); }
void pertoken_private_request_add_token_at(pertoken_request request, Ticks time) { add_tokens(request, 1, &time); }

void pertoken_request_end(pertoken_request request) { end_request(request, Ending::unknown, false); }
void pertoken_private_request_end_as(pertoken_request request, Ending ending) { end_request(request, ending, false); }
void pertoken_private_request_end_at_last_token(pertoken_request request) {
    end_request(request, Ending::unknown, true);
}

void pertoken_request_end_as(pertoken_request request, pertoken_ending ending) {
    static_assert(PERTOKEN_ENDING_ERROR == index_of(Ending::error));
    if (ending > PERTOKEN_ENDING_ERROR) lose(Loss::invalid_argument);
    end_request(request, ending > PERTOKEN_ENDING_ERROR ? Ending::unknown : static_cast<Ending>(ending), false);
}
