#include "ggml/llama/lanes.hpp"

#include <array>

#include "core/base/hash.hpp"
#include "core/platform/host_state.hpp"
#include "core/platform/lock.hpp"
#include "core/platform/platform.hpp"
#include "ggml/engine.hpp"
#include "ggml/llama/sampling.hpp"
#include "ggml/llama/server.hpp"
#include "ggml/llama/steps.hpp"
#include "ggml/thread_state.hpp"

namespace ptk::ggml {
namespace {

constexpr size_t max_contexts = 256;

constinit Mutex lanes_mutex;
constinit std::array<LlamaLane, max_contexts> lanes{};
constinit size_t lane_count = 0;

/// A signal handler that calls exit() may free a context, and so come for the lock too.
struct LanesLock {
    SignalsHeld held;
    Locked lock{lanes_mutex};
};

using ModelName = std::array<char, 256>;

ModelName model_name_of(const Context* context) {
    ModelName name{};
    const Model* model = engine::model_of(context);
    if (model != nullptr && engine::metadata(model, "general.name", name.data(), name.size()) <= 0) {
        engine::model_description(model, name.data(), name.size());
    }
    return name;
}

/// Of all that a lane states only once.
uint64_t hash_of_model(const Context* context) {
    uint64_t hash = hash_text(0, model_name_of(context).data());
    for (auto* size : {&engine::context_size, &engine::batch_size, &engine::micro_batch_size, &engine::slot_count}) {
        hash = hash_word(hash, (*size)(context));
    }
    return hash;
}

LlamaLane* find_lane(const Context* context) {
    if (context == nullptr) return nullptr;
    LlamaLane* latest = thread_state.lane;
    if (latest != nullptr && load_relaxed(latest->context) == context) return latest;
    for (LlamaLane& lane : all_lanes()) {
        if (load_acquire(lane.context) == context) return &lane;
    }
    return nullptr;
}

void describe(LlamaLane& lane) {
    lane.lane = pertoken_lane_create(model_name_of(lane.context).data(), PERTOKEN_ROLE_MAIN);
    const auto state = [&](const char* setting, auto& getter) {
        if (getter.exists()) set_number(lane.lane, setting, getter(lane.context));
    };
    state("context", engine::context_size);
    state("batch", engine::batch_size);
    state("micro_batch", engine::micro_batch_size);
    state("slots", engine::slot_count);
    if (uses_samplers()) pertoken_private_declare_measured(bit_of(Line::sample), 0);
}

}  // namespace

bool LlamaLane::is_server() const {
    return sequences.are_assigned() || std::string_view{platform::program_name()} == "llama-server";
}

std::span<LlamaLane> all_lanes() { return {lanes.data(), load_acquire(lane_count)}; }

LlamaLane* known_lane(const Context* context) { return probing() ? find_lane(context) : nullptr; }

LlamaLane* lane_with(const Memory* memory) {
    if (memory == nullptr || !probing()) return nullptr;
    for (LlamaLane& lane : all_lanes()) {
        if (load_acquire(lane.context) != nullptr && load_relaxed(lane.memory) == memory) return &lane;
    }
    return nullptr;
}

LlamaLane* lane_of(Context* context) {
    if (LlamaLane* known = find_lane(context); known != nullptr || context == nullptr) return known;
    const uint64_t hash = hash_of_model(context);
    const Memory* memory = engine::memory_of(context);
    const LanesLock lock;
    LlamaLane* lane = lane_count < max_contexts ? &lanes[lane_count] : nullptr;
    if (lane == nullptr) {
        // A program that makes a context for each request goes round the same lanes.
        for (LlamaLane& freed : lanes) {
            if (freed.context == nullptr && (lane == nullptr || freed.model_hash == hash)) lane = &freed;
        }
    }
    if (lane == nullptr) {
        pertoken_private_lose(Loss::table_full, 1);
        return nullptr;
    }
    const bool same_model = lane->model_hash == hash && lane->role == Role::main;
    // A lane that is used again keeps its settings, or a context for each request would fill the table.
    *lane =
        same_model ? LlamaLane{.lane = lane->lane, .settings = lane->settings, .threads = lane->threads} : LlamaLane{};
    lane->memory = memory;
    lane->model_hash = hash;
    store_release(lane->context, context);
    if (lane_count < max_contexts) store_release(lane_count, lane_count + 1);
    return lane;
}

void name_lane(LlamaLane& lane) {
    if (!lane.described) {
        lane.described = true;
        if (lane.lane.id == 0) describe(lane);
        if (LlamaLane* target = find_lane(engine::target_of(lane.context))) make_draft(lane, *target);
        if (lane.role == Role::main) note_hidden_queue(lane);
    }
    const std::array threads{engine::thread_count(lane.context), engine::batch_thread_count(lane.context)};
    if (threads == lane.threads) return;
    lane.threads = threads;
    set_number(lane.lane, "threads", threads[0]);
    set_number(lane.lane, "batch_threads", threads[1]);
}

void make_draft(LlamaLane& draft, LlamaLane& main) {
    if (draft.role == Role::draft || draft.has_draft || main.role == Role::draft) return;
    draft.role = Role::draft;
    main.has_draft = true;
    if (draft.context != nullptr) {
        pertoken_private_lane_restate(draft.lane, model_name_of(draft.context).data(), draft.role);
    }
}

void on_context_freed(Context* context) {
    LlamaLane* lane = find_lane(context);
    if (lane == nullptr) return;
    lane->requests.release();
    end_step(*lane);
    lane->sequences.release();
    lane->draft.tokens.release();
    const LanesLock lock;
    store_release(lane->context, nullptr);
}

void forget_steps_of_lanes() {
    lanes_mutex.reset_in_child();
    for (LlamaLane& lane : all_lanes()) lane.step = 0;
}

}  // namespace ptk::ggml
