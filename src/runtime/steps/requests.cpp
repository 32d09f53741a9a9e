#include "runtime/steps/requests.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "runtime/probe_api/probe_api.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/segment/threads.hpp"

namespace ptk::runtime {
namespace {

constexpr uint32_t max_requests = 4096;

template <size_t Size>
constexpr std::array<uint64_t, Size> in_ns(const uint64_t (&milliseconds)[Size]) {
    std::array<uint64_t, Size> bounds{};
    for (size_t i = 0; i < Size; ++i) bounds[i] = milliseconds[i] * 1'000'000;
    return bounds;
}

// The first three are those of OpenTelemetry's conventions.
constexpr auto first_token_bounds =
    in_ns({1, 5, 10, 20, 40, 60, 80, 100, 250, 500, 750, 1000, 2500, 5000, 7500, 10000});
constexpr auto per_token_bounds = in_ns({10, 25, 50, 75, 100, 150, 200, 300, 400, 500, 750, 1000, 2500});
constexpr auto duration_bounds = in_ns({10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 10240, 20480, 40960, 81920});
constexpr auto between_bounds =
    in_ns({1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000, 2500, 10000});

struct Histograms {
    bool is_ready;
    pertoken_histogram first_token;
    pertoken_histogram per_token;
    pertoken_histogram duration;
    pertoken_histogram between;
};

struct Entry {
    uint64_t id;  ///< 0 while the entry is free
    uint32_t lane;
    uint64_t tokens;
    Ticks arrival;
    Ticks first_token;
    Ticks last_token;
};

// All written under the step lock.
constinit std::array<Histograms, max_metric_lanes + 2> all_histograms{};
constinit std::array<Entry, max_requests> requests{};
constinit uint64_t last_request = 0;
constinit uint32_t open_requests = 0;

Histograms& histograms_of(uint32_t lane) { return all_histograms[std::min(lane, max_metric_lanes + 1)]; }

void prepare_histograms(uint32_t lane) {
    Histograms& histograms = histograms_of(lane);
    if (load_acquire(histograms.is_ready)) return;
    std::array<char, max_digits + 1> digits{};
    write_digits(digits.data(), lane);
    const pertoken_label label{"lane", lane <= max_metric_lanes ? digits.data() : "other"};
    const auto make = [&](const char* name, const char* help, std::span<const uint64_t> bounds) {
        pertoken_metric_spec spec{sizeof(pertoken_metric_spec), name, help, "ns", &label, 1};
        spec.bounds = bounds.data();
        spec.bound_count = bounds.size();
        pertoken_histogram handle{};
        pertoken_histogram_register(&spec, &handle);
        return handle;
    };
    const std::array made{
        make("gen_ai.server.time_to_first_token", "Time from a request's arrival to its first token.",
             first_token_bounds),
        make("gen_ai.server.time_per_output_token", "A request's mean time for each token after its first.",
             per_token_bounds),
        make("gen_ai.server.request.duration", "Time from a request's arrival to its end.", duration_bounds),
        make("pertoken_inter_token_latency_ns", "Time from one token of a request to the next.", between_bounds)};

    const StepLock lock;
    if (!lock || histograms.is_ready) return;
    histograms.first_token = made[0];
    histograms.per_token = made[1];
    histograms.duration = made[2];
    histograms.between = made[3];
    store_release(histograms.is_ready, true);
}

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

void mark(MarkKind kind, uint64_t id, uint64_t second, uint64_t third, pertoken_step step = {}) {
    const MarkFields fields{
        .kind = kind,
        .step = step,
        .values = {static_cast<int64_t>(id), static_cast<int64_t>(second), static_cast<int64_t>(third)}};
    pertoken_private_record_mark(&fields);
}

void end_request(pertoken_request request, bool at_last_token) {
    const std::optional<Entry> ended = change(request, [](Entry& entry) {
        entry.id = 0;
        --open_requests;
    });
    if (!ended) return;
    const Histograms& histograms = histograms_of(ended->lane);
    const Ticks end = at_last_token ? ended->last_token : now();
    const uint64_t duration_ns = elapsed_ns(ended->arrival, end);
    if (ended->tokens != 0 || !at_last_token) pertoken_histogram_record(histograms.duration, duration_ns);
    const uint64_t per_token_ns = ended->tokens > 1 ? elapsed_ns(ended->first_token, end) / (ended->tokens - 1) : 0;
    if (ended->tokens > 1) pertoken_histogram_record(histograms.per_token, per_token_ns);
    mark(MarkKind::request_ended, request.id, ended->tokens, per_token_ns);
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

pertoken_request pertoken_private_request_begin_at(pertoken_lane lane, Ticks arrival) {
    if (!PERTOKEN_ON()) return {};
    if (lane.id > defined(DefinitionType::lane)) {
        lose(Loss::invalid_argument);
        return {};
    }
    prepare_histograms(lane.id);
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

void pertoken_request_join(pertoken_request request, pertoken_step step) {
    const std::optional<Entry> entry = step.id != 0 ? change(request, [](Entry&) {}) : std::nullopt;
    // Its age matters only before its first token, and costs a clock read and room in a recording.
    const uint64_t age_ns = entry && entry->tokens == 0 ? elapsed_ns(entry->arrival, now()) : 0;
    if (entry) mark(MarkKind::request_joined, request.id, age_ns, 0, step);
}

void pertoken_request_add_tokens(pertoken_request request, uint32_t tokens) {
    if (tokens == 0) return;
    Ticks time{};
    const std::optional<Entry> before = change(request, [&](Entry& entry) {
        entry.last_token = time = now();
        if (entry.tokens == 0) entry.first_token = time;
        entry.tokens += tokens;
    });
    if (!before) return;
    const Histograms& histograms = histograms_of(before->lane);
    const uint64_t waited_ns = elapsed_ns(before->last_token, time);
    if (before->tokens == 0) {
        mark(MarkKind::request_first_token, request.id, tokens, waited_ns);
        pertoken_histogram_record(histograms.first_token, waited_ns);
    } else {
        mark(MarkKind::request_token, request.id, tokens, before->tokens);
        pertoken_histogram_record(histograms.between, waited_ns);
    }
}

void pertoken_request_end(pertoken_request request) { end_request(request, false); }
void pertoken_private_request_end_at_last_token(pertoken_request request) { end_request(request, true); }
