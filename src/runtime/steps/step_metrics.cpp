#include "runtime/steps/step_metrics.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/threads.hpp"

namespace ptk::runtime {
namespace {

constexpr auto duration_bounds_ns = [] {
    auto bounds =
        std::to_array<uint64_t>({250,     500,     1'000,   2'000,     3'000,     5'000,     7'500,      10'000,
                                 15'000,  20'000,  30'000,  50'000,    75'000,    100'000,   150'000,    200'000,
                                 300'000, 500'000, 750'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000, 30'000'000});
    for (uint64_t& microseconds : bounds) microseconds *= 1000;
    return bounds;
}();

struct TokenCounter {
    pertoken_counter counter;
    /// A counter cannot fall, so tokens that a correction takes back are withheld from the next ones.
    uint64_t withheld;
};

struct StepMetrics {
    bool is_ready;
    pertoken_counter steps;
    TokenCounter input;
    TokenCounter output;
    pertoken_histogram duration;
};

constinit std::array<std::array<StepMetrics, phase_count>, max_metric_lanes + 2> all_metrics{};

StepMetrics& metrics_of(uint32_t lane, Phase phase) {
    return all_metrics[std::min(lane, max_metric_lanes + 1)][index_of(phase)];
}

void publish(Thread& self, TokenCounter& tokens, uint32_t& published, uint32_t value) {
    const int64_t owed = int64_t{value} - published - static_cast<int64_t>(tokens.withheld);
    published = value;
    tokens.withheld = static_cast<uint64_t>(std::max<int64_t>(-owed, 0));
    if (owed > 0) add_owned(self.slots[tokens.counter.id], static_cast<uint64_t>(owed));
}

[[gnu::noinline]] void register_metrics(StepMetrics& metrics, uint32_t lane, Phase phase) {
    std::array<char, max_digits + 1> digits{};
    write_digits(digits.data(), lane);
    const std::array<pertoken_label, 2> labels{
        {{"lane", lane <= max_metric_lanes ? digits.data() : "other"}, {"phase", name_of(phase).data()}}};
    const auto spec = [&](const char* name, const char* help) {
        return pertoken_metric_spec{sizeof(pertoken_metric_spec), name, help, nullptr, labels.data(), labels.size()};
    };
    const auto counter = [&](const char* name, const char* help) {
        const pertoken_metric_spec described = spec(name, help);
        pertoken_counter handle{};
        pertoken_counter_register(&described, &handle);
        return handle;
    };
    StepMetrics made{.is_ready = false,
                     .steps = counter("pertoken_steps", "Passes of the model."),
                     .input = {counter("pertoken_input_tokens", "Tokens processed.")},
                     .output = {counter("pertoken_output_tokens", "Tokens emitted.")}};
    pertoken_metric_spec duration = spec("pertoken_step_duration_ns", "Time from a step's begin to its end.");
    duration.unit = "ns";
    duration.bounds = duration_bounds_ns.data();
    duration.bound_count = duration_bounds_ns.size();
    pertoken_histogram_register(&duration, &made.duration);

    const StepLock lock;
    if (!lock || metrics.is_ready) return;
    metrics.steps = made.steps;
    metrics.input = made.input;
    metrics.output = made.output;
    metrics.duration = made.duration;
    store_release(metrics.is_ready, true);
}

}  // namespace

void prepare_step_metrics(uint32_t lane, Phase phase) {
    StepMetrics& metrics = metrics_of(lane, phase);
    if (!load_acquire(metrics.is_ready)) register_metrics(metrics, lane, phase);
}

void publish_tokens(Thread& self, StepEntry& entry) {
    StepMetrics& metrics = metrics_of(entry.lane, entry.phase);
    publish(self, metrics.input, entry.published_input, entry.input_tokens);
    publish(self, metrics.output, entry.published_output, entry.output_tokens);
}

void publish_step(Thread& self, StepEntry& entry) {
    if (!entry.is_published) add_owned(self.slots[metrics_of(entry.lane, entry.phase).steps.id], 1);
    entry.is_published = true;
    publish_tokens(self, entry);
}

void publish_duration(uint32_t lane, Phase phase, Ticks begin, Ticks end) {
    pertoken_histogram_record(metrics_of(lane, phase).duration, elapsed_ns(begin, end));
}

void forget_step_metrics() {
    for (auto& lane : all_metrics) {
        for (StepMetrics& metrics : lane) {
            if (metrics.is_ready) metrics.input.withheld = metrics.output.withheld = 0;
        }
    }
}

}  // namespace ptk::runtime
