// The functions of llama.cpp that the probe interposes.
//
// Each event is hooked both in the C API and in the method behind it: ctypes calls the first past the probe, and some
// compilers call the second past it. Where both are seen, the outer one counts.
#include <pertoken/pertoken.hpp>

#include "ggml/graph/graph_run.hpp"
#include "ggml/llama/lanes.hpp"
#include "ggml/symbols.hpp"

namespace ptk::ggml {
namespace {

template <class Decode>
[[gnu::always_inline]] inline int32_t decode(Context* context, const Batch& batch, bool encoding, Decode call) {
    const CallScope scope{Call::decode};
    LlamaLane* lane = scope.outermost() && batch.size > 0 ? lane_of(context) : nullptr;
    if (lane != nullptr) begin_decode(*lane, batch, encoding);
    const int32_t status = call();
    if (lane != nullptr) finish_decode(*lane, status);
    return status;
}

template <class Build>
[[gnu::always_inline]] inline auto build(Build call) {
    const CallScope scope{Call::build};
    if (scope.outermost() && CallScope::inside(Call::decode))
        scope.begin_span(PERTOKEN_SITE(encode, "build graph").handle());
    note_graph_changed();
    return call();
}

/// Sampling begins once the output is there, so a wait for the device is never part of it.
void after_fetch(const Context* context, int32_t output, bool already_sampled) {
    LlamaLane* lane = probing() ? known_lane(context) : nullptr;
    if (lane == nullptr) return;
    resume_after_user(*lane);
    // A grammar makes the engine fetch an output again for the same token.
    if (output != lane->output) lane->output_counted = false;
    lane->output = output;
    // A program with no sampler picks its tokens itself.
    if ((already_sampled || !uses_samplers()) && !lane->output_counted) {
        note_sampled(*lane);
        pause_llama_step();
    }
    thread_state.sampling = lane;
    thread_state.sampling_since = ticks_now();
}

void record_sampling() {
    const Interval interval{
        .site = PERTOKEN_SITE(sample, "sample").handle(), .begin = thread_state.sampling_since, .end = ticks_now()};
    pertoken_private_record_interval(&interval);
    thread_state.sampling_since = interval.end;
}

}  // namespace

PERTOKEN_HOOK(int32_t, on_decode, "llama_decode", Context* context, Batch batch) {
    const auto real = PERTOKEN_REAL(on_decode);
    return decode(context, batch, false, [&] { return real(context, batch); });
}

PERTOKEN_HOOK(int32_t, on_decode_method, "_ZN13llama_context6decodeERK11llama_batch", Context* context,
              const Batch* batch) {
    const auto real = PERTOKEN_REAL(on_decode_method);
    return decode(context, *batch, false, [&] { return real(context, batch); });
}

PERTOKEN_HOOK(int32_t, on_decode_method_5649, "_ZN13llama_context6decodeER11llama_batch", Context* context,
              Batch* batch) {
    const auto real = PERTOKEN_REAL(on_decode_method_5649);
    return decode(context, *batch, false, [&] { return real(context, batch); });
}

PERTOKEN_HOOK(int32_t, on_encode, "llama_encode", Context* context, Batch batch) {
    const auto real = PERTOKEN_REAL(on_encode);
    return decode(context, batch, true, [&] { return real(context, batch); });
}

PERTOKEN_HOOK(int32_t, on_encode_method, "_ZN13llama_context6encodeERK11llama_batch", Context* context,
              const Batch* batch) {
    const auto real = PERTOKEN_REAL(on_encode_method);
    return decode(context, *batch, true, [&] { return real(context, batch); });
}

PERTOKEN_HOOK(void*, on_build, "_ZNK11llama_model11build_graphERK16llm_graph_params", const Model* model,
              const void* parameters) {
    const auto real = PERTOKEN_REAL(on_build);
    return build([&] { return real(model, parameters); });
}

/// Has the size of a std::unique_ptr and, like it, is returned through a hidden pointer.
struct __attribute__((visibility("default"))) OwningPointer {
    void* pointer = nullptr;
    OwningPointer() = default;
    OwningPointer(const OwningPointer&) = delete;
};

PERTOKEN_HOOK(OwningPointer, on_build_5649,
              "_ZNK11llama_model11build_graphERK16llm_graph_paramsP11ggml_cgraph14llm_graph_type", const Model* model,
              const void* parameters, Graph* graph, int type) {
    const auto real = PERTOKEN_REAL(on_build_5649);
    return build([&] { return real(model, parameters, graph, type); });
}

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
    PERTOKEN_REAL(on_apply)(sampler, candidates);
    LlamaLane* lane = scope.outermost() && sampler != nullptr ? thread_state.sampling : nullptr;
    if (lane == nullptr) return;
    store_relaxed(lane->sampler, sampler);
    record_sampling();
    if (!lane->output_counted) note_sampled(*lane);
    pause_llama_step();
}

PERTOKEN_HOOK(void, on_accept, "llama_sampler_accept", Sampler* sampler, int32_t token) {
    const CallScope scope{Call::sampler};
    // Prompt tokens are accepted too, with no output fetched.
    LlamaLane* lane = scope.outermost() && sampler != nullptr ? thread_state.sampling : nullptr;
    if (lane != nullptr) thread_state.sampling_since = ticks_now();
    PERTOKEN_REAL(on_accept)(sampler, token);
    if (lane == nullptr || !lane->output_counted) return;
    thread_state.sampling = nullptr;
    note_accepted(*lane, token);
    record_sampling();
    pause_llama_step();
}

// Every kind of sampler is made through this, even where ctypes asks for it.
PERTOKEN_HOOK(Sampler*, on_new_sampler, "llama_sampler_init", const void* interface, void* state) {
    if (!CallScope::inside(Call::sampler_copy) && !CallScope::inside(Call::sampler)) note_new_sampler();
    return PERTOKEN_REAL(on_new_sampler)(interface, state);
}

PERTOKEN_HOOK(Sampler*, on_copy_sampler, "llama_sampler_clone", const Sampler* sampler) {
    const CallScope scope{Call::sampler_copy};
    return PERTOKEN_REAL(on_copy_sampler)(sampler);
}

PERTOKEN_HOOK(void, on_reset_sampler, "llama_sampler_reset", Sampler* sampler) {
    if (sampler != nullptr) note_sampler_reset(sampler);
    PERTOKEN_REAL(on_reset_sampler)(sampler);
}

// llama-server calls this when it gives a slot to a request, and when it takes the slot back.
PERTOKEN_HOOK(bool, on_set_sampler, "llama_set_sampler", Context* context, int32_t sequence, Sampler* sampler) {
    if (LlamaLane* lane = probing() ? known_lane(context) : nullptr) lane->requests.end(sequence);
    return PERTOKEN_REAL(on_set_sampler)(context, sequence, sampler);
}

PERTOKEN_HOOK(void, on_set_warm_up, "llama_set_warmup", Context* context, bool warming_up) {
    note_engine_samples();
    if (LlamaLane* lane = probing() ? lane_of(context) : nullptr) lane->warming_up = warming_up;
    PERTOKEN_REAL(on_set_warm_up)(context, warming_up);
}

// A context is first seen here, where it is cleared before its first decode.
PERTOKEN_HOOK(Memory*, on_get_memory, "llama_get_memory", Context* context) {
    if (probing()) lane_of(context);
    return PERTOKEN_REAL(on_get_memory)(context);
}

PERTOKEN_HOOK(void, on_clear, "llama_memory_clear", Memory* memory, bool data) {
    if (probing()) on_memory_cleared(memory);
    PERTOKEN_REAL(on_clear)(memory, data);
}

PERTOKEN_HOOK(void, on_free, "llama_free", Context* context) {
    on_context_freed(context);
    PERTOKEN_REAL(on_free)(context);
}

PERTOKEN_HOOK(void, on_destroy, "_ZN13llama_contextD1Ev", Context* context) {
    on_context_freed(context);
    PERTOKEN_REAL(on_destroy)(context);
}

}  // namespace ptk::ggml
