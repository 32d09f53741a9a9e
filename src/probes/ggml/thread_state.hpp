// What the probe keeps for each thread that calls the engine.
#pragma once

#include <array>
#include <cstdint>

#include "core/base/atomics.hpp"
#include "core/base/vec.hpp"
#include "ggml/graph/graph_plan.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::ggml {

struct LlamaLane;

/// Kinds of call that nest, and of which only the outermost is recorded.
enum class Call : uint8_t { decode, evaluation, split, wait, copy, allocation, build, sampler, sampler_copy, count };

/// The nodes that the hooks have seen begin in the graph that this thread is running.
struct NodeLog {
    SeenNode* nodes;
    Ticks* begins;
    uint32_t size;
    uint32_t capacity;  ///< 0 while no graph is being watched
    uint32_t barriers;
    bool timed;
    bool experts;
    bool cpu_counter;  ///< whether the runtime's clock is the one that can be read inline
    Ticks end;         ///< when the CPU back end finished, if that was seen
};

struct ThreadState {
    NodeLog log;
    /// The stack frame of the outermost call of each kind, or 0. An exception of the host's may leave one set, so
    /// only a call that is deeper in the stack counts as nested.
    std::array<uintptr_t, index_of(Call::count)> frames;
    std::array<pertoken_span, index_of(Call::count)> spans;

    Vec<SeenNode> seen;
    Vec<Ticks> begins;
    GraphPlan plan;
    /// The back ends that have been given work since they were last waited for.
    std::array<const Backend*, 16> busy_backends;

    /// The lane of this thread's latest decode.
    LlamaLane* lane;
    /// The lane whose output is being sampled, and since when.
    LlamaLane* sampling;
    Ticks sampling_since;
    LlamaLane* last_sampled;
    /// The step of a graph that ran outside any known step, while a device may still be working on it.
    pertoken_step graph_step;
    Ticks graph_end;
    bool graph_on_device;
    bool counted_allocation;  ///< within the allocation of a buffer that has been counted as a cold one
    bool registered;
};

/// The probe is loaded at start-up, so its thread-local storage is always static.
extern __thread ThreadState thread_state __attribute__((tls_model("initial-exec")));

/// Whether the hooks are to do more than pass calls on.
bool probing();

/// Call before recording: has the thread's memory freed when it ends, and says what the probe measures.
void prepare_thread();
/// Whether any thread has called it.
bool has_recorded();

/// For what is to be done once in a process.
class Once {
public:
    bool first() { return !load_relaxed(done_) && !__atomic_exchange_n(&done_, true, __ATOMIC_RELAXED); }

private:
    bool done_ = false;
};

/// Marks a call for as long as it runs.
class CallScope {
public:
    [[gnu::always_inline]] explicit CallScope(Call call) : index_(index_of(call)) {
        const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
        outermost_ = frame >= thread_state.frames[index_] && probing();
        if (!outermost_) return;
        end_span();
        thread_state.frames[index_] = frame;
    }
    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;
    ~CallScope() {
        if (!outermost_) return;
        end_span();
        thread_state.frames[index_] = 0;
    }

    bool outermost() const { return outermost_; }
    /// Times the rest of the call.
    void begin_span(pertoken_site site) const { thread_state.spans[index_] = pertoken_span_begin(site); }
    void end_span() const { end_span(index_); }

    static bool inside(Call call) { return thread_state.frames[index_of(call)] != 0; }
    /// At a decode's entry no other call can be running, so any that seems to be was left by an exception.
    static void forget_all_but_decode();

private:
    static void end_span(size_t index) {
        if (thread_state.spans[index].id != 0) pertoken_span_end(thread_state.spans[index]);
        thread_state.spans[index] = {};
    }

    size_t index_;
    bool outermost_;
};

}  // namespace ptk::ggml
