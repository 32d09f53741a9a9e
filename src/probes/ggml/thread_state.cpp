#include "ggml/thread_state.hpp"

#include <pthread.h>

#include "common/program.hpp"
#include "common/threads.hpp"
#include "core/segment/layout.hpp"
#include "ggml/graph/model_lanes.hpp"
#include "ggml/graph/steps.hpp"
#include "ggml/llama/batches.hpp"
#include "ggml/llama/steps.hpp"

namespace ptk {

const char* const probe::engine_name = "ggml";

void probe::prepare_process() {
    pthread_atfork(nullptr, nullptr, [] {
        ggml::forget_steps_of_lanes();
        ggml::forget_steps_of_models();
        ggml::unlock_batches_in_child();
        ggml::thread_state.graph_step = {};
    });
    pertoken_private_declare_measured(
        bit_of(Line::transfer) | bit_of(Line::alloc) | bit_of(Line::encode) | bit_of(Line::sync),
        bit_of(PERTOKEN_COUNT_COLD_ALLOCS) | bit_of(PERTOKEN_COUNT_SYNC_WAITS) | bit_of(PERTOKEN_COUNT_SYNC_WAIT_NS) |
            bit_of(PERTOKEN_COUNT_EVALS) | bit_of(PERTOKEN_COUNT_BLOB_READS));
}

void probe::release_thread() {
    ggml::ThreadState& state = ggml::thread_state;
    state.seen.release();
    state.begins.release();
    state.ends.release();
    state.first_barriers.release();
    state.exits.release();
    state.barrier_waits.release();
    state.barrier_shares.release();
    state.plan.release();
    state.replay.release();
    state = {.sought_arrivals = true};
}

namespace ggml {
namespace {

__attribute__((destructor)) void explain_silence() {
    using namespace probe;
    if (has_recorded() || !(has_library("libggml") || has_library("libllama") || has_library("libwhisper"))) return;
    leave_link_to_program(hooks_were_called() ? no_model_ran_suffix : no_hook_called_suffix);
}

}  // namespace

__thread ThreadState thread_state{};

void prepare_thread() {
    if (thread_state.registered) return;
    probe::register_thread();
    thread_state.registered = true;
    thread_state.log.cpu_counter = pertoken_private_clock_source() == ClockSource::cpu_counter;
}

void pause_step() {
    pause_graph_step();
    pause_llama_step();
}

}  // namespace ggml
}  // namespace ptk
