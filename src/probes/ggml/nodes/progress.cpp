#include "ggml/nodes/progress.hpp"

#include <pertoken/pertoken.h>
#include <pthread.h>

#include <algorithm>

#include "ggml/graph/batch.hpp"

namespace ptk::ggml {
namespace {

constexpr uint32_t shortest_long_prompt = 32;

void publish(double tokens) {
    static constinit pertoken_gauge gauge{};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
        const pertoken_metric_spec spec{sizeof spec, "pertoken_step_progress_tokens",
                                        "Tokens of the running step that have been processed, by its share of nodes."};
        pertoken_gauge_register(&spec, &gauge);
    });
    pertoken_gauge_set(gauge, tokens);
}

}  // namespace

void expect_progress(Phase phase, uint32_t tokens) {
    end_progress();
    progress.is_wanted = has_prompt(phase) && tokens >= shortest_long_prompt;
}

void end_progress() {
    if (progress.tokens != 0) publish(0);
    progress = {};
}

void begin_graph_progress(std::span<const Tensor* const> nodes) {
    const GraphBatch batch = batch_of(nodes);
    progress.ahead = batch.embeddings != nullptr && batch.outputs ? nodes : nodes.first(0);
    progress.tokens_per_node = batch.tokens / static_cast<double>(std::max<size_t>(nodes.size(), 1));
}

void advance_progress(const Tensor* node) {
    const auto passed = static_cast<size_t>(std::ranges::find(progress.ahead, node) - progress.ahead.begin());
    if (passed == 0) return;
    progress.ahead = progress.ahead.subspan(passed);
    publish(progress.tokens += static_cast<double>(passed) * progress.tokens_per_node);
}

}  // namespace ptk::ggml
