#include "ggml/llama/sampling.hpp"

#include <algorithm>
#include <pertoken/pertoken.hpp>

#include "common/symbols.hpp"
#include "ggml/engine.hpp"
#include "ggml/llama/server.hpp"
#include "ggml/llama/steps.hpp"
#include "ggml/thread_state.hpp"

namespace ptk::ggml {
namespace {

constinit bool has_sampled = false;
constinit uint64_t sampler_count = 0;

void note_new_sampler() {
    if (CallScope::inside(Call::sampler_copy) || CallScope::inside(Call::sampler)) return;
    note_engine_samples();
    __atomic_add_fetch(&sampler_count, 1, __ATOMIC_RELAXED);
}

void emit(LlamaLane& lane, int32_t sequence) {
    lane.last_emitted = sequence;
    lane.requests.add_tokens(sequence, 1);
    if (++lane.sampled_tokens <= lane.output_tokens) return;
    lane.output_tokens = lane.sampled_tokens;
    pertoken_step_set_tokens({lane.step}, lane.input_tokens, lane.output_tokens);
}

void count_token(LlamaLane& lane) {
    const Sampled sampled = lane.sequences.on_sampled(lane.output);
    if (sampled.copied_from >= 0) lane.requests.fork(sampled.sequence, sampled.copied_from, {lane.lane, {lane.step}});
    emit(lane, sampled.sequence);
}

bool is_draft_of_server(const LlamaLane& lane) {
    return lane.makes_text && lane.role == Role::main && lane.sequences.checks_draft(lane.output) && lane.is_server();
}

void hold_token(LlamaLane& lane, int32_t token) {
    AcceptedDraft& draft = lane.draft;
    const int32_t sequence = lane.sequences.on_sampled(lane.output).sequence;
    if (draft.tokens.empty() || draft.sequence != sequence) {
        draft.tokens.clear();
        draft = {.tokens = draft.tokens, .sequence = sequence};
    }
    if (!draft.tokens.push({token, lane.output})) emit(lane, sequence);
}

void emit_held_tokens(LlamaLane& lane, size_t count) {
    for (AcceptedDraft& draft = lane.draft; draft.emitted < count; ++draft.emitted) emit(lane, draft.sequence);
}

void note_text_made(LlamaLane& lane, int32_t token) {
    lane.makes_text |= token == lane.sequences.last_token();
    const AcceptedDraft& draft = lane.draft;
    if (draft.emitted < draft.tokens.size() && !draft.with_probabilities && draft.tokens[draft.emitted].id == token) {
        emit_held_tokens(lane, draft.emitted + 1);
        on_slot_token(lane, draft.sequence, token);
    }
}

void note_held_output_fetched(LlamaLane& lane, int32_t output) {
    AcceptedDraft& draft = lane.draft;
    const auto* held = std::ranges::find(draft.tokens, output, &AcceptedDraft::Token::output);
    if (held == draft.tokens.end() || draft.emitted == 0) return;
    draft.with_probabilities = true;
    emit_held_tokens(lane, static_cast<size_t>(held - draft.tokens.begin()) + 1);
}

/// A token is being drawn from the output that was last fetched.
void note_sampled(LlamaLane& lane) {
    note_engine_samples();
    lane.samplers_seen = samplers_made();
    store_relaxed(lane.sampler_was_reset, false);
    lane.output_counted = true;
    thread_state.last_sampled = &lane;
    // Not every program accepts its tokens. One that does may also sample guesses, as lookahead decoding does.
    lane.may_be_guess = lane.sequences.last_token() >= 0 || is_draft_of_server(lane);
    if (!lane.may_be_guess) count_token(lane);
}

void note_accepted(LlamaLane& lane, int32_t token) {
    if (lane.may_be_guess) is_draft_of_server(lane) ? hold_token(lane, token) : count_token(lane);
    lane.output_counted = false;
    lane.sequences.on_accepted(token);
    if (lane.draft.tokens.empty()) on_slot_token(lane, lane.last_emitted, token);
}

/// Sampling begins once the output is there, so a wait for the device is never part of it.
void after_fetch(const Context* context, int32_t output, bool already_sampled) {
    LlamaLane* lane = known_lane(context);
    if (lane == nullptr) return;
    resume_after_user(*lane);
    note_held_output_fetched(*lane, output);
    // A grammar makes the engine fetch an output again for the same token.
    if (output != lane->output) lane->output_counted = false;
    lane->output = output;
    // A program with no sampler picks its tokens itself.
    if ((already_sampled || !uses_samplers()) && !lane->output_counted) {
        note_sampled(*lane);
        pause_step();
    }
    thread_state.sampling = lane;
    thread_state.sampling_since = ticks_now();
}

/// A chain has a dozen samplers, of which most do nothing. One that takes long gets a span of its own name.
void name_if_slow(const Sampler* sampler, Ticks begin) {
    constexpr uint64_t shortest_named_ns = 150'000;
    if (pertoken_histogram_record_since({}, {raw(begin)}) < shortest_named_ns) return;
    std::string_view name = engine::text(engine::sampler_name(sampler));
    // A sign in front says where the sampler runs.
    name.remove_prefix(std::min(name.find_first_not_of("+-?"), name.size()));
    if (name.empty() || name == "chain") return;
    const SiteFields site{.line = Line::sample, .name = name};
    const Interval interval{.site = pertoken_private_site_register(&site), .begin = begin, .end = ticks_now()};
    pertoken_private_record_interval(&interval);
}

void record_sampling() {
    const Interval interval{
        .site = PERTOKEN_SITE(sample, "sample").handle(), .begin = thread_state.sampling_since, .end = ticks_now()};
    pertoken_private_record_interval(&interval);
    thread_state.sampling_since = interval.end;
}

}  // namespace

bool engine_samples() { return load_relaxed(has_sampled); }
void note_engine_samples() { store_relaxed(has_sampled, true); }
uint64_t samplers_made() { return load_relaxed(sampler_count); }

PERTOKEN_HOOK(float*, on_logits, "llama_get_logits_ith", Context* context, int32_t output) {
    float* logits = PERTOKEN_REAL(on_logits)(context, output);
    if (logits != nullptr) after_fetch(context, output, false);
    return logits;
}

PERTOKEN_HOOK(float*, on_logits_method, "_ZN13llama_context14get_logits_ithEi", Context* context, int32_t output) {
    float* logits = PERTOKEN_REAL(on_logits_method)(context, output);
    if (logits != nullptr) after_fetch(context, output, false);
    return logits;
}

// These give every output, and it is the last that a program samples from.
PERTOKEN_HOOK(float*, on_all_logits, "llama_get_logits", Context* context) {
    float* logits = PERTOKEN_REAL(on_all_logits)(context);
    if (logits != nullptr) after_fetch(context, -1, false);
    return logits;
}

PERTOKEN_HOOK(float*, on_all_logits_method, "_ZN13llama_context10get_logitsEv", Context* context) {
    float* logits = PERTOKEN_REAL(on_all_logits_method)(context);
    if (logits != nullptr) after_fetch(context, -1, false);
    return logits;
}

// Where the sampler runs in the graph, this is all that the host does.
PERTOKEN_HOOK(int32_t, on_sampled_token, "llama_get_sampled_token_ith", Context* context, int32_t output) {
    const int32_t token = PERTOKEN_REAL(on_sampled_token)(context, output);
    if (token >= 0) after_fetch(context, output, true);
    return token;
}

PERTOKEN_HOOK(void, on_apply, "llama_sampler_apply", Sampler* sampler, void* candidates) {
    const CallScope scope{Call::sampler};
    const Ticks begin = thread_state.sampling != nullptr && sampler != nullptr ? ticks_now() : Ticks{};
    PERTOKEN_REAL(on_apply)(sampler, candidates);
    if (begin != Ticks{}) name_if_slow(sampler, begin);
    LlamaLane* lane = scope.outermost() && sampler != nullptr ? thread_state.sampling : nullptr;
    if (lane == nullptr) return;
    store_relaxed(lane->sampler, sampler);
    record_sampling();
    if (!lane->output_counted) note_sampled(*lane);
    pause_step();
}

PERTOKEN_HOOK(void, on_accept, "llama_sampler_accept", Sampler* sampler, int32_t token) {
    const CallScope scope{Call::sampler};
    // Prompt tokens are accepted too, with no output fetched.
    LlamaLane* lane = scope.outermost() && sampler != nullptr ? thread_state.sampling : nullptr;
    if (lane != nullptr) thread_state.sampling_since = ticks_now();
    PERTOKEN_REAL(on_accept)(sampler, token);
    if (lane == nullptr || !lane->output_counted) return;
    name_if_slow(sampler, thread_state.sampling_since);
    thread_state.sampling = nullptr;
    note_accepted(*lane, token);
    record_sampling();
    pause_step();
}

PERTOKEN_HOOK(int32_t, on_make_text, "llama_token_to_piece", const void* vocabulary, int32_t token, char* text,
              int32_t room, int32_t strip, bool special) {
    const int32_t size = PERTOKEN_REAL(on_make_text)(vocabulary, token, text, room, strip, special);
    // With too little room it is called again.
    const bool emits = size >= 0 && !CallScope::inside(Call::sampler) && probing();
    if (LlamaLane* lane = emits ? thread_state.last_sampled : nullptr) note_text_made(*lane, token);
    return size;
}

// Every kind of sampler is made through this, even where ctypes asks for it.
PERTOKEN_HOOK(Sampler*, on_new_sampler, "llama_sampler_init", const void* interface, void* state) {
    note_new_sampler();
    return PERTOKEN_REAL(on_new_sampler)(interface, state);
}

// For builds in which libllama's own calls to the above go past the probe. The argument is one flag in a struct.
PERTOKEN_HOOK(Sampler*, on_new_chain, "llama_sampler_chain_init", uint64_t parameters) {
    note_new_sampler();
    return PERTOKEN_REAL(on_new_chain)(parameters);
}

PERTOKEN_HOOK(Sampler*, on_copy_sampler, "llama_sampler_clone", const Sampler* sampler) {
    const CallScope scope{Call::sampler_copy};
    return PERTOKEN_REAL(on_copy_sampler)(sampler);
}

PERTOKEN_HOOK(void, on_reset_sampler, "llama_sampler_reset", Sampler* sampler) {
    if (sampler != nullptr) {
        end_step_if_user_was_awaited();
        for (LlamaLane& lane : all_lanes()) {
            if (load_relaxed(lane.sampler) == sampler) store_relaxed(lane.sampler_was_reset, true);
        }
    }
    PERTOKEN_REAL(on_reset_sampler)(sampler);
}

// It fetches, samples and accepts. Those calls are seen one by one, except in a build that hides them.
PERTOKEN_HOOK(int32_t, on_sample, "llama_sampler_sample", Sampler* sampler, Context* context, int32_t output) {
    LlamaLane* lane = known_lane(context);
    const uint32_t counted = lane != nullptr ? lane->sampled_tokens : 0;
    const int32_t token = PERTOKEN_REAL(on_sample)(sampler, context, output);
    if (lane == nullptr || lane->sampled_tokens != counted) return token;
    lane->output = output;
    note_sampled(*lane);
    note_accepted(*lane, token);
    pause_step();
    return token;
}

}  // namespace ptk::ggml
