// The parts of ggml's and llama.cpp's ABI that the probe reads. These layouts are the same from llama.cpp build 5649
// on. Numbers that move between builds (ops, types) are never interpreted here: the engine is asked for their names.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace ptk::ggml {

struct Backend;
struct BatchHandle;
struct Buffer;
struct Device;
struct Graph;
struct Scheduler;
struct Context;
struct Model;
struct Memory;
struct Registry;
struct Sampler;

struct Tensor {
    int type;
    Buffer* buffer;
    std::array<int64_t, 4> extent;
    std::array<size_t, 4> stride;
    int op;
    std::array<int32_t, 16> op_parameters;
    int32_t flags;
    std::array<const Tensor*, 10> sources;
    const Tensor* view_source;
    size_t view_offset;
    void* data;
    std::array<char, 64> name_bytes;

    std::string_view name() const { return {name_bytes.data(), strnlen(name_bytes.data(), name_bytes.size())}; }
    uint64_t elements() const { return static_cast<uint64_t>(extent[0] * extent[1] * extent[2] * extent[3]); }
};
static_assert(offsetof(Tensor, op) == 80 && offsetof(Tensor, sources) == 152 && offsetof(Tensor, name_bytes) == 256);

/// In the builds that have this flag, a node without it is passed over.
inline constexpr int32_t tensor_flag_compute = 16;
inline constexpr int buffer_usage_weights = 1;
inline constexpr int device_type_gpu = 1;

/// The start of ggml_compute_params.
struct ComputeParameters {
    int thread;
};

/// The start of ggml_cplan.
struct ComputePlan {
    size_t work_bytes;
    void* work;
    int threads;
};

/// llama_embd, which is passed by value.
struct Embedding {
    const float* data;
    size_t rows;
    size_t width;
};

/// llama_batch. Every array but the tokens or embeddings may be null.
struct Batch {
    int32_t size;
    const int32_t* tokens;
    const float* embeddings;
    const int32_t* positions;
    const int32_t* sequence_counts;
    const int32_t* const* sequences;
    const int8_t* outputs;
};
static_assert(sizeof(Batch) == 56);

}  // namespace ptk::ggml
