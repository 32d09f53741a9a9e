// The engine's functions that the probe calls.
#pragma once

#include <span>
#include <string_view>

#include "common/symbols.hpp"
#include "ggml/engine_abi.hpp"

namespace ptk::ggml::engine {

using probe::Imported;

inline constinit Imported<const char*(int)> op_name{"ggml_op_name"};
inline constinit Imported<const char*(const Tensor*)> op_description{"ggml_op_desc"};
inline constinit Imported<const char*(int)> type_name{"ggml_type_name"};
inline constinit Imported<size_t(const Tensor*)> tensor_bytes{"ggml_nbytes"};
inline constinit Imported<size_t(int, int64_t)> row_bytes{"ggml_row_size"};
inline constinit Imported<int(Graph*)> node_count{"ggml_graph_n_nodes"};
inline constinit Imported<const Tensor* const*(Graph*)> nodes{"ggml_graph_nodes"};
inline constinit Imported<const char*(Backend*)> backend_name{"ggml_backend_name"};
inline constinit Imported<int(Buffer*)> buffer_usage{"ggml_backend_buffer_get_usage"};
inline constinit Imported<void*(Buffer*)> buffer_base{"ggml_backend_buffer_get_base"};
inline constinit Imported<bool(Buffer*)> buffer_is_host{"ggml_backend_buffer_is_host"};
inline constinit Imported<const char*(Buffer*)> buffer_name{"ggml_backend_buffer_name"};
inline constinit Imported<int(Scheduler*)> split_count{"ggml_backend_sched_get_n_splits"};
inline constinit Imported<Backend*(Scheduler*, const Tensor*)> backend_of{"ggml_backend_sched_get_tensor_backend"};
inline constinit Imported<const char*(Registry*)> registry_name{"ggml_backend_reg_name"};
inline constinit Imported<size_t()> device_count{"ggml_backend_dev_count"};
inline constinit Imported<Device*(size_t)> device_at{"ggml_backend_dev_get"};
inline constinit Imported<int(Device*)> device_type{"ggml_backend_dev_type"};
inline constinit Imported<const char*(Device*)> device_name{"ggml_backend_dev_name"};
inline constinit Imported<const char*()> version{"ggml_version"};
inline constinit Imported<const char*()> commit{"ggml_commit"};

inline constinit Imported<const Model*(const Context*)> model_of{"llama_get_model"};
inline constinit Imported<Memory*(const Context*)> memory_of{"llama_get_memory"};
inline constinit Imported<int32_t(Memory*, int32_t)> last_position{"llama_memory_seq_pos_max"};
inline constinit Imported<int32_t(const Model*, const char*, char*, size_t)> metadata{"llama_model_meta_val_str"};
inline constinit Imported<int32_t(const Model*, char*, size_t)> model_description{"llama_model_desc"};
inline constinit Imported<const void*(const Model*)> vocabulary_of{"llama_model_get_vocab"};
inline constinit Imported<int32_t(const void*)> first_token{"llama_vocab_bos"};
inline constinit Imported<int32_t(const void*)> last_token{"llama_vocab_eos"};
inline constinit Imported<int32_t(Context*)> thread_count{"llama_n_threads"};
inline constinit Imported<int32_t(Context*)> batch_thread_count{"llama_n_threads_batch"};
inline constinit Imported<uint32_t(const Context*)> context_size{"llama_n_ctx"};
inline constinit Imported<uint32_t(const Context*)> batch_size{"llama_n_batch"};
inline constinit Imported<uint32_t(const Context*)> micro_batch_size{"llama_n_ubatch"};
inline constinit Imported<uint32_t(const Context*)> slot_count{"llama_n_seq_max"};
inline constinit Imported<Context*(Context*)> target_of{"llama_get_ctx_other"};
inline constinit Imported<const char*(const Sampler*)> sampler_name{"llama_sampler_name"};

inline std::span<const Tensor* const> nodes_of(Graph* graph) {
    return {nodes(graph), static_cast<size_t>(node_count(graph))};
}

/// For the names that ggml returns, which may be null.
inline std::string_view text(const char* name) { return name != nullptr ? name : ""; }

}  // namespace ptk::ggml::engine
