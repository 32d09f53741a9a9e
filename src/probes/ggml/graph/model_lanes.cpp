#include "ggml/graph/model_lanes.hpp"

#include <algorithm>

#include "common/once.hpp"
#include "common/program.hpp"
#include "core/platform/lock.hpp"
#include "core/platform/platform.hpp"
#include "ggml/graph/model_file.hpp"
#include "ggml/loading.hpp"
#include "ggml/nodes/node_facts.hpp"
#include "ggml/nodes/progress.hpp"
#include "ggml/thread_state.hpp"
#include "runtime/steps/requests.hpp"

namespace ptk::ggml {
namespace {

/// A request has ended once its sequence has missed this many graphs, or one graph after the engine was idle.
constexpr uint64_t graphs_until_ended = 32;
constexpr uint64_t shortest_idle_ns = 1'000'000'000;

constinit Mutex models_mutex;
constinit std::array<ModelLane, 16> model_lanes{};
constinit ModelLane* latest_lane = nullptr;

void explain_missing_api() {
    static constinit probe::Once said;
    if (!said.first()) return;
    pertoken_detail_note(
        probe::has_library("libllama")
            ? "This llama.cpp runs its batches through a call that pertoken does not know, so steps and tokens were "
              "read from its graphs. Tokens that it discards are counted, and drafts and some settings are not shown. "
              "A newer pertoken may know this version."
        : std::string_view{platform::program_name()} == "ollama"
            ? "This Ollama keeps its engine inside its own program, so steps and tokens were read from its graphs. "
              "Sampling is in the host line, and a request may count one token more than its reply. Ollama 0.30 and "
              "later show both."
            : "This program has no libllama that pertoken can see, so steps and tokens were read from its graphs. "
              "Sampling is in the host line, and tokens that the program discards are counted.");
}

void pay_tokens(ModelLane& lane) {
    if (!lane.owes_tokens) return;
    lane.owes_tokens = false;
    for (const Run& run : lane.sequences.runs()) lane.requests.add_tokens(run.sequence, run.tokens);
}

void retire(ModelLane& lane) {
    lane.requests.release();
    lane.sequences.release();
    pertoken_private_step_end_at(lane.step, lane.last_active);
    lane = {};
}

ModelLane* lane_for(const GraphBatch& batch) {
    ModelLane* oldest = nullptr;
    for (ModelLane& lane : model_lanes) {
        if (lane.running) continue;
        if (lane.embeddings == batch.embeddings && lane.cache == batch.cache) return &lane;
        if (oldest == nullptr || raw(lane.last_active) < raw(oldest->last_active)) oldest = &lane;
    }
    if (oldest == nullptr) return nullptr;
    retire(*oldest);
    Text name;
    add_model_name(*batch.embeddings, name);
    oldest->lane = pertoken_lane_create(name.add('\0').failed() ? "" : name.view().data(), PERTOKEN_ROLE_MAIN);
    oldest->embeddings = batch.embeddings;
    oldest->cache = batch.cache;
    pertoken_private_lane_serves(oldest->lane, true);
    explain_missing_api();
    return oldest;
}

/// Ends the lane's step, and this thread's if that was another lane's.
void switch_step(ModelLane& lane, Phase phase, uint32_t input_tokens, uint32_t output_tokens, Ticks entry) {
    if (ModelLane* other = thread_state.model_lane; other != nullptr && other != &lane && !other->running) {
        pertoken_private_step_end_at(other->step, other->last_active);
    }
    pertoken_private_step_end_at(lane.step, lane.last_active);
    lane.step = pertoken_private_step_begin_at(lane.lane, phase, input_tokens, output_tokens, entry);
    lane.phase = phase;
    lane.input_tokens = input_tokens;
    lane.output_tokens = output_tokens;
    lane.last_active = entry;
    lane.running = true;
    lane.awaits_logits = false;
    store_relaxed(latest_lane, &lane);
    thread_state.model_lane = &lane;
    thread_state.graph_step = lane.step;
}

void join_requests(ModelLane& lane, const GraphBatch& batch, Ticks entry) {
    uint32_t row = 0;
    for (const Run& run : lane.sequences.runs()) {
        if (run.begins_request) lane.requests.end(run.sequence);
        lane.requests.join(run.sequence, {lane.lane, lane.step, entry});
        lane.requests.add_tokens(run.sequence, run.late_tokens);
        for (uint32_t i = 0; i < run.size && !run.decodes; ++i)
            lane.requests.add_to_prompt(run.sequence, run.first_position,
                                        batch.ids != nullptr ? batch.ids[row + i] : -1);
        if (!run.decodes) lane.requests.record_prompt(run.sequence);
        row += run.size;
    }
    lane.owes_tokens = true;
}

}  // namespace

bool begin_model_step(const GraphBatch& batch, std::span<const Tensor* const> nodes) {
    const Locked lock{models_mutex};
    // This thread is not in its last graph any more, though an exception may have left that marked as running.
    if (ModelLane* own = thread_state.model_lane; own != nullptr && own->step.id == thread_state.graph_step.id) {
        own->running = false;
    }
    ModelLane* lane = lane_for(batch);
    if (lane == nullptr) return false;
    if (batch.outputs || CallScope::inside(Call::evaluation)) lane->settings.on_graph(lane->lane, nodes);
    pay_tokens(*lane);
    const FollowedBatch followed = lane->sequences.on_batch(batch);
    const bool was_idle =
        lane->step.id != 0 && pertoken_histogram_record_since({}, {raw(lane->last_active)}) > shortest_idle_ns;
    lane->sequences.drop_absent(was_idle && !followed.continues ? 1 : graphs_until_ended,
                                [lane](int32_t sequence) { lane->requests.end(sequence); });
    if (followed.late_tokens != 0) {
        pertoken_step_set_tokens(lane->step, lane->input_tokens, lane->output_tokens + followed.late_tokens);
    }
    // It generates, and yet no graph that the probe saw made logits.
    if (followed.phase == Phase::decode && lane->awaits_logits) lane->settings.on_device(lane->lane, "a GPU");

    const Ticks entry = ticks_now();
    // With a draft model, the time since this lane's last graph is that of the other lane's steps.
    if (followed.continues && latest_lane == lane) lane->last_active = entry;
    switch_step(*lane, followed.phase, batch.tokens, followed.tokens, entry);
    record_loading(lane->step);
    lane->awaits_logits = !batch.outputs && !CallScope::inside(Call::evaluation);
    if (followed.phase == Phase::other) return true;
    record_batch(lane->step, lane->sequences.runs().size(), followed.context_tokens,
                 bit_of(Bound::output_tokens) | bit_of(Bound::first_token));
    join_requests(*lane, batch, entry);
    expect_progress(followed.phase, batch.tokens);
    return true;
}

bool join_model_lane(std::span<const Tensor* const> nodes) {
    if (load_relaxed(latest_lane) == nullptr) return false;
    const Locked lock{models_mutex};
    ModelLane& lane = *latest_lane;
    if (lane.running) return false;
    if (lane.awaits_logits && lane.step.id == pertoken_private_own_step().id) {
        lane.running = true;
        lane.awaits_logits = !has_logits(nodes);
        return true;
    }
    const auto turns_cache = [](const Tensor* node) { return is_rotation(*node); };
    const auto has_weight = [](const Tensor* node) { return is_product(*node); };
    if (std::ranges::any_of(nodes, turns_cache) && std::ranges::none_of(nodes, has_weight)) lane.sequences.on_shift();
    pay_tokens(lane);
    switch_step(lane, Phase::other, 0, 0, ticks_now());
    return true;
}

void pause_model_step(bool finished) {
    const Locked lock{models_mutex};
    ModelLane& lane = *thread_state.model_lane;
    if (lane.step.id != thread_state.graph_step.id) return;
    lane.running = false;
    if (finished && !lane.awaits_logits) pay_tokens(lane);
    lane.last_active = ticks_now();
    end_progress();
    pertoken_private_step_pause(lane.step, lane.last_active);
    lane.settings.on_graph_end(lane.lane);
}

void note_model_threads(int threads) {
    // While its graph is running, the lane is this thread's alone.
    ModelLane* lane = thread_state.model_lane;
    if (lane == nullptr || !probing() || pertoken_private_own_step().id != thread_state.graph_step.id) return;
    if (!lane->running || lane->phase == Phase::other) return;
    const bool for_prompts = lane->input_tokens > 1;
    if (lane->threads[for_prompts] == threads) return;
    lane->threads[for_prompts] = threads;
    set_number(lane->lane, for_prompts ? "batch_threads" : "threads", threads);
}

void forget_steps_of_models() {
    models_mutex.reset_in_child();
    for (ModelLane& lane : model_lanes) {
        if (lane.embeddings == nullptr) continue;
        lane.step = {};
        lane.running = false;
    }
}

}  // namespace ptk::ggml
