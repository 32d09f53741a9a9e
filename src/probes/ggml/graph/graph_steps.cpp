#include "ggml/graph/graph_steps.hpp"

#include <pthread.h>

#include <algorithm>

#include "ggml/llama/lane_settings.hpp"
#include "ggml/llama/lanes.hpp"
#include "ggml/thread_state.hpp"

namespace ptk::ggml {
namespace {

constinit pertoken_lane graph_lane{};

void make_lane() {
    graph_lane = pertoken_lane_create("", PERTOKEN_ROLE_MAIN);
    name_build(graph_lane);
    pertoken_detail_note(
        "ggml graphs ran outside any step that pertoken knows, so each is shown as a step of its own, in the phase "
        "'other' and with no tokens. To get tokens, mark the program's steps with <pertoken/pertoken.hpp>.");
}

}  // namespace

bool begin_graph_step() {
    prepare_thread();
    if (CallScope::inside(Call::decode)) return false;
    end_graph_step();
    end_llama_step();
    if (pertoken_private_own_step().id != 0) return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_lane);
    thread_state.graph_on_device = false;
    thread_state.graph_end = ticks_now();
    thread_state.graph_step = pertoken_private_step_begin_at(graph_lane, Phase::other, 0, 0, thread_state.graph_end);
    return true;
}

void pause_graph_step() {
    ThreadState& state = thread_state;
    if (state.graph_step.id == 0) return;
    state.graph_end = ticks_now();
    const bool waited = std::all_of(state.busy_backends.begin(), state.busy_backends.end(),
                                    [](const Backend* backend) { return backend == nullptr; });
    if (state.graph_on_device && !waited) return pertoken_private_step_pause(state.graph_step, state.graph_end);
    end_graph_step();
}

void end_graph_step() {
    if (thread_state.graph_step.id != 0) pertoken_private_step_end_at(thread_state.graph_step, thread_state.graph_end);
    thread_state.graph_step = {};
}

}  // namespace ptk::ggml
