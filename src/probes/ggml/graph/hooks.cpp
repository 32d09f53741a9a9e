// The hooks on ggml's graphs, and on the waits, copies and allocations around them.
#include <algorithm>
#include <pertoken/pertoken.hpp>

#include "ggml/engine.hpp"
#include "ggml/graph/model_file.hpp"
#include "ggml/graph/model_lanes.hpp"
#include "ggml/graph/steps.hpp"
#include "ggml/llama/lanes.hpp"
#include "ggml/nodes/device_buffers.hpp"
#include "ggml/nodes/graph_run.hpp"

namespace ptk::ggml {
namespace {

/// Loading a model copies and allocates too, which is no part of any token.
bool in_step() { return probing() && thread_state.registered && pertoken_private_own_step().id != 0; }

bool in_evaluation() { return CallScope::inside(Call::decode) || CallScope::inside(Call::evaluation); }

void mark_busy(const void* backend) {
    auto& busy = thread_state.busy;
    if (std::find(busy.begin(), busy.end(), backend) != busy.end()) return;
    if (auto* free = std::find(busy.begin(), busy.end(), nullptr); free != busy.end()) *free = backend;
}

/// llama.cpp synchronises a dozen times a token. Only the first after a back end was given work can wait.
bool take_busy(const void* backend) {
    auto& busy = thread_state.busy;
    auto* found = std::find(busy.begin(), busy.end(), backend);
    if (found != busy.end()) *found = nullptr;
    return found != busy.end();
}

/// Whether a call from the scheduler to a back end has reached its hook.
constinit bool splits_are_seen = false;

/// For a build whose calls within a library go past the probe, the whole graph stands for its splits.
template <class Compute>
[[gnu::always_inline]] inline int run_unless_splits_show(Scheduler* scheduler, Graph* graph, Compute compute) {
    const Ticks begin = ticks_now();
    GraphRun run{graph, nullptr, scheduler};
    const int status = compute();
    // A split that was seen has taken the log over, and closed it.
    if (thread_state.log.capacity == 0) return status;
    mark_busy(scheduler);
    run.finish();
    pertoken_span_since(PERTOKEN_SITE(encode, "launch graph").handle(), {raw(begin)}, {});
    return status;
}

template <class Compute>
[[gnu::always_inline]] inline int evaluate(Scheduler* scheduler, Graph* graph, Compute compute) {
    const CallScope scope{Call::evaluation};
    if (!scope.outermost()) return compute();
    const bool own_step = begin_graph_step(graph);
    pertoken::count(pertoken::Count::evals);
    if (LlamaLane* lane = CallScope::inside(Call::decode) ? thread_state.lane : nullptr) {
        lane->settings.on_graph(lane->lane, engine::nodes_of(graph));
    }
    const int status = load_relaxed(splits_are_seen) ? compute() : run_unless_splits_show(scheduler, graph, compute);
    if (own_step) pause_graph_step();
    return status;
}

template <class Compute>
[[gnu::always_inline]] inline int run_split(Backend* backend, Graph* graph, Compute compute) {
    const CallScope scope{Call::split};
    if (!scope.outermost()) return compute();
    const bool scheduled = CallScope::inside(Call::evaluation);
    if (scheduled && !load_relaxed(splits_are_seen)) store_relaxed(splits_are_seen, true);
    const bool own_step = !scheduled && begin_graph_step(graph);
    if (own_step) pertoken::count(pertoken::Count::evals);
    if (backend != nullptr) mark_busy(backend);
    scope.begin_span(PERTOKEN_SITE(encode, "launch graph").handle());
    GraphRun run{graph, backend, nullptr};
    const int status = compute();
    run.finish();
    scope.end_span();
    if (own_step) pause_graph_step();
    return status;
}

template <class Wait>
[[gnu::always_inline]] inline void wait(bool can_wait, Wait call) {
    const CallScope scope{Call::wait};
    const bool recorded = scope.outermost() && can_wait && in_step();
    if (recorded) scope.begin_span(PERTOKEN_SITE(sync, "wait for back end").handle());
    call();
    if (!recorded) return;
    scope.end_span();
    if (!in_evaluation()) pause_step();
}

/// `backend` is null for a copy that blocks. One that is only queued on a device is that device's probe's to time.
template <class Copy>
[[gnu::always_inline]] inline void copy(bool reads, Backend* backend, const Tensor* tensor, Copy call) {
    const CallScope scope{Call::copy};
    if (scope.outermost() && in_step()) {
        const bool queued = backend != nullptr && tensor->buffer != nullptr && !engine::buffer_is_host(tensor->buffer);
        if (queued) mark_busy(backend);
        if (reads) pertoken::count(pertoken::Count::blob_reads);
        scope.begin_span(queued  ? PERTOKEN_SITE(encode, "queue copy").handle()
                         : reads ? PERTOKEN_SITE(transfer, "read back").handle()
                                 : PERTOKEN_SITE(transfer, "upload").handle());
    }
    call();
}

}  // namespace

PERTOKEN_HOOK(int, on_cpu_graph, "ggml_graph_compute", Graph* graph, ComputePlan* plan) {
    const auto real = PERTOKEN_REAL(on_cpu_graph);
    return run_split(nullptr, graph, [&] {
        if (plan != nullptr && !CallScope::inside(Call::decode)) note_model_threads(plan->threads);
        const int status = real(graph, plan);
        if (thread_state.log.capacity != 0) thread_state.log.end = ticks_now();
        return status;
    });
}

PERTOKEN_HOOK(int, on_split, "ggml_backend_graph_compute_async", Backend* backend, Graph* graph) {
    const auto real = PERTOKEN_REAL(on_split);
    return run_split(backend, graph, [&] { return real(backend, graph); });
}

PERTOKEN_HOOK(int, on_evaluate, "ggml_backend_sched_graph_compute_async", Scheduler* scheduler, Graph* graph) {
    const auto real = PERTOKEN_REAL(on_evaluate);
    return evaluate(scheduler, graph, [&] { return real(scheduler, graph); });
}

PERTOKEN_HOOK(int, on_evaluate_and_wait, "ggml_backend_sched_graph_compute", Scheduler* scheduler, Graph* graph) {
    const auto real = PERTOKEN_REAL(on_evaluate_and_wait);
    return evaluate(scheduler, graph, [&] { return real(scheduler, graph); });
}

PERTOKEN_HOOK(bool, on_allocate_graph, "ggml_backend_sched_alloc_graph", Scheduler* scheduler, Graph* graph) {
    const CallScope scope{Call::allocation};
    if (scope.outermost() && in_step()) scope.begin_span(PERTOKEN_SITE(alloc, "allocate graph").handle());
    note_graph_changed();
    return PERTOKEN_REAL(on_allocate_graph)(scheduler, graph);
}

PERTOKEN_HOOK(Buffer*, on_allocate_buffer, "ggml_backend_buft_alloc_buffer", void* type, size_t bytes) {
    const CallScope scope{Call::allocation};
    thread_state.counted_allocation = bytes != 0 && in_evaluation() && in_step();
    if (thread_state.counted_allocation) {
        pertoken::count(pertoken::Count::cold_allocs);
        if (scope.outermost()) scope.begin_span(PERTOKEN_SITE(alloc, "allocate buffer").handle());
    }
    note_device_buffer(0);
    Buffer* buffer = PERTOKEN_REAL(on_allocate_buffer)(type, bytes);
    note_buffer_allocated(buffer);
    return buffer;
}

PERTOKEN_HOOK(void, on_free_buffer, "ggml_backend_buffer_free", Buffer* buffer) {
    note_buffer_freed(buffer);
    PERTOKEN_REAL(on_free_buffer)(buffer);
}

PERTOKEN_HOOK(void, on_synchronize, "ggml_backend_synchronize", Backend* backend) {
    const auto real = PERTOKEN_REAL(on_synchronize);
    wait(take_busy(backend), [&] { real(backend); });
}

PERTOKEN_HOOK(void, on_synchronize_all, "ggml_backend_sched_synchronize", Scheduler* scheduler) {
    const auto real = PERTOKEN_REAL(on_synchronize_all);
    // A scheduler is marked busy only where the calls that it makes are hidden.
    if (!take_busy(scheduler)) return real(scheduler);
    wait(true, [&] { real(scheduler); });
}

PERTOKEN_HOOK(void, on_synchronize_event, "ggml_backend_event_synchronize", void* event) {
    const auto real = PERTOKEN_REAL(on_synchronize_event);
    wait(true, [&] { real(event); });
}

PERTOKEN_HOOK(void, on_get, "ggml_backend_tensor_get", const Tensor* tensor, void* data, size_t offset, size_t bytes) {
    const auto real = PERTOKEN_REAL(on_get);
    copy(true, nullptr, tensor, [&] { real(tensor, data, offset, bytes); });
}

PERTOKEN_HOOK(void, on_get_async, "ggml_backend_tensor_get_async", Backend* backend, const Tensor* tensor, void* data,
              size_t offset, size_t bytes) {
    const auto real = PERTOKEN_REAL(on_get_async);
    copy(true, backend, tensor, [&] { real(backend, tensor, data, offset, bytes); });
}

PERTOKEN_HOOK(void, on_set, "ggml_backend_tensor_set", Tensor* tensor, const void* data, size_t offset, size_t bytes) {
    const auto real = PERTOKEN_REAL(on_set);
    copy(false, nullptr, tensor, [&] { real(tensor, data, offset, bytes); });
}

PERTOKEN_HOOK(void, on_set_async, "ggml_backend_tensor_set_async", Backend* backend, Tensor* tensor, const void* data,
              size_t offset, size_t bytes) {
    const auto real = PERTOKEN_REAL(on_set_async);
    copy(false, backend, tensor, [&] { real(backend, tensor, data, offset, bytes); });
}

}  // namespace ptk::ggml
