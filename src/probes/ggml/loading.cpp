#include "ggml/loading.hpp"

#include "ggml/thread_state.hpp"

namespace ptk::ggml {
namespace {

// In ticks, or 0. The thread that loads a model need not be the one that runs it.
constinit uint64_t load_begin = 0;
constinit uint64_t load_end = 0;

}  // namespace

/// gguf_init_params.
struct GgufParameters {
    bool only_metadata;
    void* context;
};

void record_loading(pertoken_step step) {
    if (load_relaxed(load_end) == 0) return;
    const Ticks end{__atomic_exchange_n(&load_end, 0, __ATOMIC_RELAXED)};
    const Ticks begin{__atomic_exchange_n(&load_begin, 0, __ATOMIC_RELAXED)};
    if (begin == Ticks{} || end == Ticks{} || step.id == 0) return;
    const auto ns_since = [](Ticks time) {
        return static_cast<int64_t>(pertoken_histogram_record_since({}, {raw(time)}));
    };
    const MarkFields mark{.kind = MarkKind::load, .step = step, .values = {ns_since(begin) - ns_since(end)}};
    pertoken_private_record_mark(&mark);
}

PERTOKEN_HOOK(void*, on_open_model, "gguf_init_from_file", const char* path, GgufParameters parameters) {
    if (load_relaxed(load_begin) == 0 && probing()) store_relaxed(load_begin, raw(ticks_now()));
    return PERTOKEN_REAL(on_open_model)(path, parameters);
}

PERTOKEN_HOOK(bool, on_reserve, "ggml_backend_sched_reserve", Scheduler* scheduler, Graph* graph) {
    const bool reserved = PERTOKEN_REAL(on_reserve)(scheduler, graph);
    if (load_relaxed(load_begin) != 0 && !CallScope::inside(Call::decode)) store_relaxed(load_end, raw(ticks_now()));
    return reserved;
}

}  // namespace ptk::ggml
