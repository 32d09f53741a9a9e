#include "ggml/llama/server.hpp"

#include <string_view>
#include <utility>

#include "common/symbols.hpp"
#include "core/platform/lock.hpp"
#include "ggml/engine.hpp"
#include "ggml/thread_state.hpp"
#include "runtime/steps/requests.hpp"

#define START_LOOP "_ZN12server_queue10start_loopEl"

namespace ptk::ggml {

struct ServerTask {
    int32_t id;
};

struct ServerResult {
    struct Type {
        const void* methods;
        const char* name;
    };
    /// The type comes just before the virtual methods.
    const Type* const* methods;
    int32_t id;
};

namespace {

struct Queued {
    int32_t id;
    Ticks arrival;  ///< 0 while the entry is free
    pertoken_request request;
    bool is_cancelled;
};

/// Shared with the threads that take HTTP requests.
constinit Mutex queue_mutex;
constinit std::array<Queued, 4096> queue{};

struct Slot {
    bool is_taken;
    int32_t task;
    int32_t last_token;
    bool met_stop_word;
    Ending ending;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_loops_thread = false;
/// The rest is the loop's thread's alone.
constinit LlamaLane* served_lane = nullptr;
constinit std::array<Slot, 256> slots{};
constinit int32_t slot_of_last_token = -1;
constinit bool sees_stop_words = false;
/// The slot that the next task to be moved is being moved into, plus one.
[[gnu::tls_model("initial-exec")]] constinit thread_local int32_t slot_to_fill = 0;

constinit probe::Imported<void()> start_loop{START_LOOP};
constinit probe::Imported<bool(const void*, int32_t)> ends_generation{"llama_vocab_is_eog"};

/// Calls `visit` with the task's entry, if it has one.
template <class Visit>
void with_queued(int32_t id, Visit visit) {
    const Locked lock{queue_mutex};
    Queued& entry = queue[static_cast<uint32_t>(id) % queue.size()];
    if (entry.id == id && entry.arrival != Ticks{}) visit(entry);
}

LlamaLane* serving_lane() {
    return is_loops_thread && probing() && served_lane != nullptr && served_lane->context != nullptr ? served_lane
                                                                                                     : nullptr;
}

/// Not every task is a request. One is, once it has had to wait for a slot or has got one.
void open_request(Queued& entry, const LlamaLane& lane) {
    if (entry.request.id == 0) entry.request = pertoken_private_request_begin_at(lane.lane, entry.arrival);
}

void on_task_moved(const ServerTask* task) {
    if (slot_to_fill == 0) return;
    const int32_t slot = std::exchange(slot_to_fill, 0) - 1;
    LlamaLane* lane = serving_lane();
    if (lane == nullptr) return;
    slots[slot] = {.is_taken = true, .task = task->id, .last_token = -1};
    with_queued(task->id, [&](Queued& entry) {
        open_request(entry, *lane);
        lane->requests.assign(slot, std::exchange(entry.request, {}), entry.arrival);
    });
}

Ending ending_of(const Slot& slot, const LlamaLane& lane) {
    const void* vocabulary = engine::vocabulary_of(engine::model_of(lane.context));
    if (slot.met_stop_word ||
        (slot.last_token >= 0 && vocabulary != nullptr && ends_generation(vocabulary, slot.last_token)))
        return Ending::stop;
    return sees_stop_words ? Ending::length : Ending::unknown;
}

void on_result(const ServerResult& result) {
    const LlamaLane* lane = serving_lane();
    if (lane == nullptr) return;
    const std::string_view type = result.methods[-1] != nullptr ? result.methods[-1]->name : "";
    if (type.ends_with("_partial")) return;
    const bool is_error = type.ends_with("_error");
    for (Slot& slot : slots) {
        if (!slot.is_taken || slot.task != result.id) continue;
        slot.ending = is_error ? Ending::error : type.ends_with("cmpl_final") ? ending_of(slot, *lane) : Ending::stop;
        return;
    }
    // One that waited, and then took no slot: it was refused, or was no request after all.
    with_queued(result.id, [&](Queued& entry) {
        const pertoken_request request = std::exchange(entry, {}).request;
        is_error ? pertoken_private_request_end_as(request, Ending::error)
                 : pertoken_private_request_end_at_last_token(request);
    });
}

}  // namespace

void on_slot_changed(LlamaLane& lane, int32_t slot) {
    lane.sequences.on_assigned(slot);
    const bool is_watched = is_loops_thread && slot >= 0 && static_cast<size_t>(slot) < slots.size();
    if (!is_watched || !slots[slot].is_taken) {
        lane.requests.end(slot);
        if (!is_watched || lane.role == Role::draft) return;
        // A server that sleeps while idle makes a new context when it wakes.
        served_lane = &lane;
        name_lane(lane);
        pertoken_private_lane_serves(lane.lane, is_run_by_ollama());
        slot_to_fill = slot + 1;
        return;
    }
    const Slot taken = std::exchange(slots[slot], {});
    Ending ending = taken.ending;
    with_queued(taken.task, [&](Queued& entry) {
        if (std::exchange(entry, {}).is_cancelled && ending == Ending::unknown) ending = Ending::cancelled;
    });
    lane.requests.end(slot, ending);
}

void on_slot_token(const LlamaLane& lane, int32_t slot, int32_t token) {
    if (&lane != served_lane || slot < 0 || static_cast<size_t>(slot) >= slots.size()) return;
    slot_of_last_token = slot;
    slots[slot].last_token = token;
}

void note_hidden_queue(const LlamaLane& lane) {
    if (lane.is_server() && !start_loop.exists()) pertoken_private_lane_serves(lane.lane, true);
}

PERTOKEN_HOOK(void, on_start_loop, START_LOOP, void* tasks, int64_t idle_ms) {
    is_loops_thread = true;
    for (LlamaLane& lane : probing() ? all_lanes() : std::span<LlamaLane>{}) {
        if (lane.context == nullptr) continue;
        name_lane(lane);
        pertoken_private_lane_serves(lane.lane, is_run_by_ollama());
        break;
    }
    PERTOKEN_REAL(on_start_loop)(tasks, idle_ms);
}

// The thread that has read a request asks for this, and posts the task at once.
PERTOKEN_HOOK(int32_t, on_new_task, "_ZN12server_queue10get_new_idEv", void* tasks) {
    const int32_t id = PERTOKEN_REAL(on_new_task)(tasks);
    if (!probing()) return id;
    const Locked lock{queue_mutex};
    Queued& entry = queue[static_cast<uint32_t>(id) % queue.size()];
    // The loop takes ids too, for tasks of its own, which must not push a waiting request out.
    if (entry.request.id == 0 && !is_loops_thread) entry = {id, ticks_now()};
    return id;
}

PERTOKEN_HOOK(void, on_defer, "_ZN12server_queue5deferEO11server_task", void* tasks, ServerTask* task) {
    slot_to_fill = 0;
    if (const LlamaLane* lane = serving_lane())
        with_queued(task->id, [&](Queued& entry) { open_request(entry, *lane); });
    PERTOKEN_REAL(on_defer)(tasks, task);
}

// A slot that has just been taken back calls this, and has no task to be filled with.
PERTOKEN_HOOK(void, on_slot_free, "_ZN12server_queue17pop_deferred_taskEi", void* tasks, int32_t slot) {
    slot_to_fill = 0;
    PERTOKEN_REAL(on_slot_free)(tasks, slot);
}

PERTOKEN_HOOK(void, on_cancel, "_ZN12server_queue20cleanup_pending_taskEi", void* tasks, int32_t id) {
    if (probing()) {
        with_queued(id, [](Queued& entry) {
            entry.is_cancelled = true;
            pertoken_private_request_end_as(std::exchange(entry.request, {}), Ending::cancelled);
        });
    }
    PERTOKEN_REAL(on_cancel)(tasks, id);
}

// Compilers call one or the other of these.
PERTOKEN_HOOK(void, on_move_task, "_ZN11server_taskC1EOS_", ServerTask* target, ServerTask* source) {
    on_task_moved(source);
    PERTOKEN_REAL(on_move_task)(target, source);
}

PERTOKEN_HOOK(void, on_move_base_task, "_ZN11server_taskC2EOS_", ServerTask* target, ServerTask* source) {
    on_task_moved(source);
    PERTOKEN_REAL(on_move_base_task)(target, source);
}

PERTOKEN_HOOK(void, on_send, "_ZN15server_response4sendEOSt10unique_ptrI18server_task_resultSt14default_deleteIS1_EE",
              void* results, ServerResult* const* result) {
    if (*result != nullptr) on_result(**result);
    PERTOKEN_REAL(on_send)(results, result);
}

PERTOKEN_HOOK(size_t, on_find_stop_word,
              "_ZN11server_slot21find_stopping_stringsERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEmb",
              void* slot, const void* text, size_t token_size, bool is_whole_word) {
    const size_t found = PERTOKEN_REAL(on_find_stop_word)(slot, text, token_size, is_whole_word);
    sees_stop_words = true;
    if (is_whole_word && found != SIZE_MAX && slot_of_last_token >= 0) slots[slot_of_last_token].met_stop_word = true;
    return found;
}

}  // namespace ptk::ggml
