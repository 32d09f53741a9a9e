// The hooks on llama.cpp's batches, decodes and contexts. sampling.cpp has those on its outputs.
//
// A decode is hooked both in the C API and in the method behind it: ctypes calls the first past the probe, and some
// compilers call the second past it. Where both are seen, the outer one counts. Where neither is, the graphs tell.
#include <pertoken/pertoken.hpp>

#include "common/program.hpp"
#include "common/symbols.hpp"
#include "ggml/llama/batches.hpp"
#include "ggml/llama/sampling.hpp"
#include "ggml/llama/server.hpp"
#include "ggml/llama/steps.hpp"
#include "ggml/nodes/graph_run.hpp"

namespace ptk::ggml {
namespace {

constexpr int process_type_encode = 0;

template <class Decode>
[[gnu::always_inline]] inline int32_t decode(Context* context, const Batch& batch, bool encoding, Decode call) {
    const CallScope scope{Call::decode};
    LlamaLane* lane = scope.outermost() && batch.size > 0 ? lane_of(context) : nullptr;
    if (lane != nullptr) begin_decode(*lane, batch, encoding);
    const int32_t status = call();
    if (lane != nullptr) finish_decode(*lane, batch, status);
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

/// A batch is filled long before it is run, so this goes on while pertoken is switched off.
template <class Change>
void change_copy(const BatchHandle* batch, Change change) {
    if (BatchCopy* copy = probe::engine_is_unique() ? copy_of(batch) : nullptr) change(*copy);
}

int32_t note_added(const BatchHandle* batch, int32_t index, int32_t sequence, int32_t token = -1) {
    change_copy(batch, [&](BatchCopy& copy) { copy.add(index, sequence, token); });
    return index;
}

bool note_output(const BatchHandle* batch, int32_t index, bool output, bool done) {
    if (done) change_copy(batch, [&](BatchCopy& copy) { copy.set_output(index, output); });
    return done;
}

}  // namespace

PERTOKEN_HOOK(int32_t, on_add, "llama_batch_ext_add", BatchHandle* batch, int32_t sequence) {
    return note_added(batch, PERTOKEN_REAL(on_add)(batch, sequence), sequence);
}

PERTOKEN_HOOK(int32_t, on_add_token, "llama_batch_ext_add_token", BatchHandle* batch, int32_t sequence, int32_t token) {
    return note_added(batch, PERTOKEN_REAL(on_add_token)(batch, sequence, token), sequence, token);
}

PERTOKEN_HOOK(int32_t, on_add_embedding, "llama_batch_ext_add_embd", BatchHandle* batch, int32_t sequence,
              Embedding embedding) {
    return note_added(batch, PERTOKEN_REAL(on_add_embedding)(batch, sequence, embedding), sequence);
}

PERTOKEN_HOOK(int32_t, on_add_row, "llama_batch_ext_add_embd_row", BatchHandle* batch, int32_t sequence, int32_t row) {
    return note_added(batch, PERTOKEN_REAL(on_add_row)(batch, sequence, row), sequence);
}

PERTOKEN_HOOK(bool, on_set_position, "llama_batch_ext_set_pos", BatchHandle* batch, int32_t index,
              const int32_t* position) {
    const bool done = PERTOKEN_REAL(on_set_position)(batch, index, position);
    if (done && position != nullptr) change_copy(batch, [&](BatchCopy& copy) { copy.set_position(index, *position); });
    return done;
}

PERTOKEN_HOOK(bool, on_want_logits, "llama_batch_ext_set_output_logits", BatchHandle* batch, int32_t index, bool want) {
    return note_output(batch, index, want, PERTOKEN_REAL(on_want_logits)(batch, index, want));
}

PERTOKEN_HOOK(bool, on_want_embedding, "llama_batch_ext_set_output_embd", BatchHandle* batch, int32_t index,
              bool want) {
    return note_output(batch, index, want, PERTOKEN_REAL(on_want_embedding)(batch, index, want));
}

PERTOKEN_HOOK(void, on_clear_batch, "llama_batch_ext_clear", BatchHandle* batch) {
    change_copy(batch, [](BatchCopy& copy) { copy.clear(); });
    PERTOKEN_REAL(on_clear_batch)(batch);
}

PERTOKEN_HOOK(void, on_free_batch, "llama_batch_ext_free", BatchHandle* batch) {
    forget_batch(batch);
    PERTOKEN_REAL(on_free_batch)(batch);
}

PERTOKEN_HOOK(int32_t, on_process, "llama_process", Context* context, int type, BatchHandle* handle) {
    const auto real = PERTOKEN_REAL(on_process);
    BatchCopy* copy = probing() ? copy_of(handle) : nullptr;
    const Batch batch = copy != nullptr ? copy->view() : Batch{};
    // A batch that was filled through calls that the probe does not know is left to the graph layer.
    if (batch.size == 0) return real(context, type, handle);
    return decode(context, batch, type == process_type_encode, [&] { return real(context, type, handle); });
}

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

// llama-server calls this when it gives a slot to a request, and when it takes the slot back.
PERTOKEN_HOOK(bool, on_set_sampler, "llama_set_sampler", Context* context, int32_t sequence, Sampler* sampler) {
    if (LlamaLane* lane = probing() ? lane_of(context) : nullptr) on_slot_changed(*lane, sequence);
    return PERTOKEN_REAL(on_set_sampler)(context, sequence, sampler);
}

PERTOKEN_HOOK(void, on_copy_sequence, "llama_memory_seq_cp", Memory* memory, int32_t source, int32_t copy,
              int32_t first, int32_t last) {
    if (LlamaLane* lane = lane_with(memory)) lane->sequences.on_copied(source, copy);
    PERTOKEN_REAL(on_copy_sequence)(memory, source, copy, first, last);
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
    if (LlamaLane* lane = lane_with(memory)) lane->benchmark.on_clear();
    PERTOKEN_REAL(on_clear)(memory, data);
}

PERTOKEN_HOOK(void, on_set_threads, "llama_set_n_threads", Context* context, int32_t threads, int32_t batch_threads) {
    static constinit uint64_t tests_begun = 0;
    if (LlamaLane* lane = known_lane(context);
        lane != nullptr && !engine_samples() && lane->benchmark.on_threads_set()) {
        const uint64_t index = __atomic_fetch_add(&tests_begun, 1, __ATOMIC_RELAXED);
        lane->benchmark.set_sizes(sizes_of_test(probe::program_arguments(), index));
    }
    PERTOKEN_REAL(on_set_threads)(context, threads, batch_threads);
}

PERTOKEN_HOOK(size_t, on_restore, "llama_state_seq_set_data", Context* context, const uint8_t* state, size_t bytes,
              int32_t sequence) {
    const size_t restored = PERTOKEN_REAL(on_restore)(context, state, bytes, sequence);
    if (LlamaLane* lane = restored != 0 ? known_lane(context) : nullptr) lane->benchmark.on_restore();
    return restored;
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
