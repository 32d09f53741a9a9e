// The hooks on MLX's evals, reads and waits. They need nothing of its layouts; what does is used only where those are
// known.
#include <pthread.h>

#include <pertoken/pertoken.hpp>

#include "common/call_scope.hpp"
#include "common/threads.hpp"
#include "mlx/memory.hpp"
#include "mlx/primitives.hpp"
#include "mlx/steps.hpp"
#include "mlx/waiting.hpp"

namespace ptk {

const char* const probe::engine_name = "MLX";

void probe::prepare_process() {
    pthread_atfork(nullptr, nullptr, [] {
        mlx::forget_launches();
        mlx::forget_eval_step();
    });
    pertoken_private_declare_measured(
        bit_of(Line::encode) | bit_of(Line::sync),
        bit_of(PERTOKEN_COUNT_EVALS) | bit_of(PERTOKEN_COUNT_SYNC_WAITS) | bit_of(PERTOKEN_COUNT_SYNC_WAIT_NS));
    if (!mlx::has_known_layout()) return;
    pertoken_private_declare_measured(0, bit_of(PERTOKEN_COUNT_ITEM_READS) | bit_of(PERTOKEN_COUNT_BLOB_READS));
    mlx::watch_allocator();
}

void probe::release_thread() { mlx::end_launching(); }

namespace mlx {
namespace {

enum class Call : uint8_t { any, eval, wait, count };
using CallScope = probe::CallScope<Call>;

/// A call that is back sooner found its result ready.
constexpr uint64_t shortest_wait_ns = 5'000;

bool took_long(pertoken_ticks start) { return pertoken_histogram_record_since({}, start) >= shortest_wait_ns; }

/// Python's item() evaluates the array, and then calls the C++ item(), which does so again.
bool is_second_half(const Array* array, const void* caller) {
    struct Read {
        const void* array;
        const void* caller;
    };
    [[gnu::tls_model("initial-exec")]] static constinit thread_local Read last{};
    const bool is_same = last.array == array && last.caller != caller;
    last = is_same ? Read{} : Read{array, caller};
    return is_same;
}

/// Spans are recorded after the fact, so that an exception leaves none open.
template <class Work>
[[gnu::always_inline]] inline void enter_engine(Work work) {
    const CallScope scope{Call::any};
    if (scope.outermost()) {
        probe::register_thread();
        begin_waiting();
    }
    work(scope.outermost());
    if (!scope.outermost()) return;
    end_waiting();
    pause_eval_step();
}

template <class Evaluate>
[[gnu::always_inline]] inline void evaluate(const void* caller, Evaluate call) {
    enter_engine([&](bool is_programs) {
        const CallScope scope{Call::eval};
        if (!scope.outermost()) return call();
        begin_eval_step();
        pertoken_count(PERTOKEN_COUNT_EVALS, 1);
        if (is_programs) note_wait(caller);
        note_memory_in_use();
        const pertoken_ticks start = pertoken_now();
        if (has_known_layout()) begin_launching();
        call();
        end_launching();
        pertoken_span_since(PERTOKEN_SITE(encode, "eval").handle(), start, {});
    });
}

template <class Wait>
[[gnu::always_inline]] inline void wait(Wait call) {
    enter_engine([&](bool /*is_programs*/) {
        const CallScope scope{Call::wait};
        const pertoken_ticks start = pertoken_now();
        call();
        if (scope.outermost() && took_long(start)) pertoken_span_since(PERTOKEN_SITE(sync, "wait").handle(), start, {});
    });
}

}  // namespace

#define PERTOKEN_ARRAYS \
    PERTOKEN_BY_CXX_LIBRARY("St6vectorINS0_5arrayESaIS2_EE", "NSt3__16vectorINS0_5arrayENS1_9allocatorIS3_EEEE")

PERTOKEN_HOOK(void, on_eval, "_ZN3mlx4core4evalE" PERTOKEN_ARRAYS, StdVector<Array>* outputs) {
    const auto real = PERTOKEN_REAL(on_eval);
    evaluate(__builtin_return_address(0), [&] { real(outputs); });
}

PERTOKEN_HOOK(void, on_async_eval, "_ZN3mlx4core10async_evalE" PERTOKEN_ARRAYS, StdVector<Array>* outputs) {
    const auto real = PERTOKEN_REAL(on_async_eval);
    evaluate(__builtin_return_address(0), [&] { real(outputs); });
}

// Every way of bringing an array's values to the program goes through this.
PERTOKEN_HOOK(void, on_read, "_ZN3mlx4core5array4evalEv", Array* array) {
    const auto real = PERTOKEN_REAL(on_read);
    const void* caller = __builtin_return_address(0);
    enter_engine([&](bool is_programs) {
        sees_inner_calls ? real(array) : wait([&] { real(array); });
        if (!is_programs || is_second_half(array, caller)) return;
        note_wait(caller);
        if (has_known_layout())
            pertoken_count(array->description->size == 1 ? PERTOKEN_COUNT_ITEM_READS : PERTOKEN_COUNT_BLOB_READS, 1);
    });
}

PERTOKEN_HOOK(void, on_wait, "_ZN3mlx4core5array4waitEv", Array* array) {
    const auto real = PERTOKEN_REAL(on_wait);
    wait([&] { real(array); });
}

// A stream is passed in two registers, of which the first begins with its index.
PERTOKEN_HOOK(void, on_synchronize, "_ZN3mlx4core11synchronizeENS0_6StreamE", uint64_t stream, uint64_t device) {
    const auto real = PERTOKEN_REAL(on_synchronize);
    wait([&] { real(stream, device); });
}

// On macOS, where calls within MLX cannot be seen, Python's synchronize() comes only through this.
PERTOKEN_HOOK(void, on_synchronize_default, "_ZN3mlx4core11synchronizeEv") {
    const auto real = PERTOKEN_REAL(on_synchronize_default);
    wait([&] { real(); });
}

PERTOKEN_HOOK(void, on_enqueue, "_ZN3mlx4core9scheduler9Scheduler7enqueueENS0_6StreamESt8functionIFvvEE",
              void* scheduler, uint64_t stream, uint64_t device, StdFunction* task) {
    if (CallScope::inside(Call::eval)) on_task_queued(static_cast<uint32_t>(stream), *task);
    PERTOKEN_REAL(on_enqueue)(scheduler, stream, device, task);
}

PERTOKEN_HOOK(void, on_detach, "_ZN3mlx4core5array6detachEv", Array* array) {
    on_primitive_launched(*array);
    PERTOKEN_REAL(on_detach)(array);
}

// An eval stops here while many tasks are queued. That costs no round trip, and so raises no count.
PERTOKEN_HOOK(void, on_full_queue,
              "_ZN3mlx4core9scheduler9Scheduler17wait_for_capacityERKSt3setINS0_6StreamESt4lessIS4_ESaIS4_EE",
              void* scheduler, const void* streams) {
    const auto real = PERTOKEN_REAL(on_full_queue);
    if (!CallScope::inside(Call::eval)) return real(scheduler, streams);
    const pertoken_ticks start = pertoken_now();
    real(scheduler, streams);
    if (!took_long(start)) return;
    const Interval interval{
        .site = PERTOKEN_SITE(sync, "full queue").handle(), .begin = Ticks{start.value}, .end = ticks_now()};
    pertoken_private_record_interval(&interval);
}

}  // namespace mlx
}  // namespace ptk
