#include "ggml/graph/steps.hpp"

#include <pthread.h>

#include <algorithm>

#include "common/once.hpp"
#include "ggml/engine.hpp"
#include "ggml/graph/model_lanes.hpp"
#include "ggml/llama/steps.hpp"
#include "ggml/settings.hpp"
#include "ggml/thread_state.hpp"

namespace ptk::ggml {
namespace {

constinit pertoken_lane graph_lane{};

void begin_plain_step() {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
        graph_lane = pertoken_lane_create("", PERTOKEN_ROLE_MAIN);
        pertoken_detail_note(
            "Some ggml graphs were not those of a language model in GGUF, so each is shown as a step of its own, in "
            "the phase 'other' and with no tokens.");
    });
    thread_state.model_lane = nullptr;
    thread_state.graph_end = ticks_now();
    thread_state.graph_step = pertoken_private_step_begin_at(graph_lane, Phase::other, 0, 0, thread_state.graph_end);
}

}  // namespace

bool begin_graph_step(Graph* graph) {
    prepare_thread();
    if (CallScope::inside(Call::decode)) return false;
    end_graph_step();
    end_llama_step();
    const uint64_t own = pertoken_private_own_step().id;
    if (own != 0 && own != thread_state.graph_step.id) return false;
    thread_state.graph_on_device = false;
    const auto nodes = engine::nodes_of(graph);
    const GraphBatch batch = batch_of(nodes);
    if (!(batch.embeddings != nullptr ? begin_model_step(batch, nodes) : join_model_lane(nodes))) begin_plain_step();
    return true;
}

void pause_graph_step() {
    ThreadState& state = thread_state;
    if (state.graph_step.id == 0) return;
    const bool finished =
        !state.graph_on_device || std::ranges::all_of(state.busy, [](const void* each) { return each == nullptr; });
    if (state.model_lane != nullptr) return pause_model_step(finished);
    state.graph_end = ticks_now();
    if (!finished) return pertoken_private_step_pause(state.graph_step, state.graph_end);
    end_graph_step();
    if (static constinit probe::Once described; described.first()) LaneSettings{}.on_graph_end(graph_lane);
}

void end_graph_step() {
    if (thread_state.graph_step.id == 0 || thread_state.model_lane != nullptr) return;
    pertoken_private_step_end_at(thread_state.graph_step, thread_state.graph_end);
    thread_state.graph_step = {};
}

}  // namespace ptk::ggml
