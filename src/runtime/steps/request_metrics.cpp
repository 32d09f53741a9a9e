#include "runtime/steps/request_metrics.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "core/base/text.hpp"
#include "runtime/segment/threads.hpp"

namespace ptk::runtime {
namespace {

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

struct LaneEntry {
    bool is_ready;
    RequestMetrics metrics;
};

/// Written under the step lock.
constinit std::array<LaneEntry, max_metric_lanes + 2> lanes_metrics{};

LaneEntry& entry_of(uint32_t lane) { return lanes_metrics[std::min(lane, max_metric_lanes + 1)]; }

RequestMetrics register_for(uint32_t lane, bool hides_queue) {
    std::array<char, max_digits + 1> digits{};
    write_digits(digits.data(), lane);
    const std::array<pertoken_label, 2> labels{
        {{"lane", lane <= max_metric_lanes ? digits.data() : "other"}, {"queue", "hidden"}}};
    const auto spec = [&](const char* name, const char* help) {
        return pertoken_metric_spec{sizeof(pertoken_metric_spec), name, help, nullptr, labels.data(), 1};
    };
    const auto histogram = [](pertoken_metric_spec described, std::span<const uint64_t> bounds) {
        described.unit = "ns";
        described.bounds = bounds.data();
        described.bound_count = bounds.size();
        pertoken_histogram handle{};
        pertoken_histogram_register(&described, &handle);
        return handle;
    };
    const auto from_arrival = [&](const char* name, const char* help) {
        pertoken_metric_spec described = spec(name, help);
        described.label_count += hides_queue;
        return described;
    };
    const auto gauge = [](const pertoken_metric_spec& described) {
        pertoken_gauge handle{};
        pertoken_gauge_register(&described, &handle);
        return handle;
    };
    const auto counter = [](const pertoken_metric_spec& described) {
        pertoken_counter handle{};
        pertoken_counter_register(&described, &handle);
        return handle;
    };
    RequestMetrics made{
        .first_token = histogram(from_arrival("gen_ai.server.time_to_first_token",
                                              "Time from a request's arrival to its first token. With queue=hidden, "
                                              "it leaves out any wait in the engine's queue."),
                                 first_token_bounds),
        .per_token = histogram(
            spec("gen_ai.server.time_per_output_token", "A request's mean time for each token after its first."),
            per_token_bounds),
        .duration = histogram(from_arrival("gen_ai.server.request.duration",
                                           "Time from a request's arrival to its end. With queue=hidden, it leaves "
                                           "out any wait in the engine's queue."),
                              duration_bounds),
        .between = histogram(spec("pertoken_inter_token_latency_ns", "Time from one token of a request to the next."),
                             between_bounds),
        .cached_tokens = counter(spec("pertoken_prompt_cached_tokens", "Tokens of prompts that came from the cache.")),
        .processed_tokens = counter(spec("pertoken_prompt_processed_tokens", "Tokens of prompts that were processed.")),
        .preemptions = counter(spec("pertoken_preemptions", "Times that a request lost its place in a full cache."))};
    if (hides_queue) return made;
    made.queue = histogram(spec("pertoken_request_queue_time_ns", "Time from a request's arrival to its first step."),
                           duration_bounds);
    made.running = gauge(spec("pertoken_requests_running", "Requests that are being served."));
    made.waiting = gauge(spec("pertoken_requests_waiting", "Requests that wait to be served."));
    return made;
}

}  // namespace

void prepare_request_metrics(uint32_t lane, bool hides_queue) {
    LaneEntry& entry = entry_of(lane);
    if (load_acquire(entry.is_ready)) return;
    const RequestMetrics made = register_for(lane, hides_queue);
    const StepLock lock;
    if (!lock || entry.is_ready) return;
    entry.metrics = made;
    store_release(entry.is_ready, true);
}

const RequestMetrics& request_metrics(uint32_t lane) { return entry_of(lane).metrics; }

}  // namespace ptk::runtime
