#include "ggml/thread_state.hpp"

#include <pthread.h>

#include "ggml/llama/lanes.hpp"
#include "ggml/symbols.hpp"

namespace ptk::ggml {

__thread ThreadState thread_state{};

namespace {

constinit pthread_key_t exit_key{};
constinit bool has_exit_key = false;
constinit bool prepared = false;

void release_thread(void* /*state*/) {
    ThreadState& state = thread_state;
    state.seen.release();
    state.begins.release();
    state.plan.release();
    state = {};
}

void prepare_process() {
    store_relaxed(prepared, true);
    has_exit_key = pthread_key_create(&exit_key, release_thread) == 0;
    pthread_atfork(nullptr, nullptr, forget_steps_of_lanes);
    pertoken_private_declare_measured(
        bit_of(Line::transfer) | bit_of(Line::alloc) | bit_of(Line::encode) | bit_of(Line::sync),
        bit_of(PERTOKEN_COUNT_COLD_ALLOCS) | bit_of(PERTOKEN_COUNT_SYNC_WAITS) | bit_of(PERTOKEN_COUNT_SYNC_WAIT_NS) |
            bit_of(PERTOKEN_COUNT_EVALS) | bit_of(PERTOKEN_COUNT_BLOB_READS));
}

}  // namespace

bool probing() { return PERTOKEN_ON() && engine_is_unique(); }

bool has_recorded() { return load_relaxed(prepared); }

void prepare_thread() {
    if (thread_state.registered) return;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_process);
    if (has_exit_key) pthread_setspecific(exit_key, &thread_state);
    thread_state.registered = true;
    thread_state.log.cpu_counter = pertoken_private_clock_source() == ClockSource::cpu_counter;
    pertoken_private_prepare_thread();
}

void CallScope::forget_all_but_decode() {
    for (size_t index = index_of(Call::count) - 1; index != index_of(Call::decode); --index) {
        end_span(index);
        thread_state.frames[index] = 0;
    }
    thread_state.log.capacity = 0;
}

}  // namespace ptk::ggml
