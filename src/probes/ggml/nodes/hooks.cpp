// The hooks inside ggml's CPU back end, and the public callback that stands in for them where a build hides them.
#include <algorithm>

#include "ggml/engine.hpp"
#include "ggml/nodes/graph_run.hpp"
#include "ggml/nodes/progress.hpp"

namespace ptk::ggml {
namespace {

using AbortCallback = bool (*)(void*);
using SetAbortCallback = void (*)(Backend*, AbortCallback, void*);

/// A callback of the host's, which ours calls in turn.
struct HostCallback {
    Backend* backend;
    AbortCallback function;
    void* data;
};

constinit std::array<HostCallback, 64> host_callbacks{};
constinit SetAbortCallback set_on_cpu = nullptr;

HostCallback* slot_for(Backend* backend) {
    for (HostCallback& slot : host_callbacks) {
        Backend* owner = nullptr;
        __atomic_compare_exchange_n(&slot.backend, &owner, backend, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        if (owner == nullptr || owner == backend) return &slot;
    }
    return nullptr;
}

bool after_node(void* data) {
    note_node_end();
    const auto* host = static_cast<const HostCallback*>(data);
    return host != nullptr && host->function(host->data);
}

void set_chained_callback(Backend* backend, AbortCallback function, void* data) {
    const SetAbortCallback set = load_relaxed(set_on_cpu);
    if (function == nullptr) return set(backend, after_node, nullptr);
    HostCallback* slot = slot_for(backend);
    if (slot == nullptr) return set(backend, function, data);
    slot->function = function;
    slot->data = data;
    set(backend, after_node, slot);
}

}  // namespace

// Every thread calls this as it starts on a node that is not fused.
PERTOKEN_HOOK(bool, on_node, "ggml_cpu_extra_compute_forward", ComputeParameters* parameters, Tensor* node) {
    if (parameters->thread == 0) {
        note_node(node, nullptr);
        if (!progress.ahead.empty()) [[unlikely]] {
            advance_progress(node);
        }
    }
    return PERTOKEN_REAL(on_node)(parameters, node);
}

PERTOKEN_HOOK(void, on_fused_norm, "ggml_compute_forward_rms_norm_mul_fused", ComputeParameters* parameters,
              Tensor* norm, Tensor* product) {
    if (parameters->thread == 0) note_node(norm, product);
    PERTOKEN_REAL(on_fused_norm)(parameters, norm, product);
}

// Every worker calls this, and only the one that launched the graph has a log.
PERTOKEN_HOOK(void, on_barrier, "ggml_barrier", void* pool) {
    ThreadState& state = thread_state;
    NodeLog& log = state.log;
    if (!state.sought_arrivals && probing()) [[unlikely]] {
        state.sought_arrivals = true;
        state.arrivals = take_arrivals();
        log.cpu_counter = pertoken_private_clock_source() == ClockSource::cpu_counter;
    }
    const bool stamps = state.arrivals != nullptr && PERTOKEN_ON() && (log.capacity == 0 || log.timed);
    if (stamps) state.arrivals->add(pool, stamp(log));
    PERTOKEN_REAL(on_barrier)(pool);
    if (log.barriers < log.most_exits) {
        log.last_exit = stamp(log);
        log.exits[log.barriers] = shortened(log.last_exit);
    }
    ++log.barriers;
}

// llama.cpp and whisper.cpp set the callback through this for each context, even to none.
PERTOKEN_HOOK(void*, on_find_function, "ggml_backend_reg_get_proc_address", Registry* registry, const char* name) {
    void* function = PERTOKEN_REAL(on_find_function)(registry, name);
    if (function == nullptr || engine::text(name) != "ggml_backend_set_abort_callback" || !probing() ||
        engine::text(engine::registry_name(registry)) != "CPU") {
        return function;
    }
    store_relaxed(set_on_cpu, reinterpret_cast<SetAbortCallback>(function));
    return reinterpret_cast<void*>(set_chained_callback);
}

}  // namespace ptk::ggml
