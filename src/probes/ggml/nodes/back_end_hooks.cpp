// The functions through which ggml's CUDA and OpenCL back ends launch a node. They are C++ functions, whose symbols
// spell out their parameters, so one whose parameters change upstream is just no longer hooked. Launches from outside
// these keep their kernels' names.
#include "common/symbols.hpp"
#include "ggml/engine_abi.hpp"
#include "ggml/nodes/device_ops.hpp"

namespace ptk::ggml {
namespace {

/// How ggml_cuda_mm_fusion_args_host begins.
struct ProductFusion {
    const Tensor* bias;
    const Tensor* gate_weight;
};

}  // namespace

PERTOKEN_HOOK(bool, on_opencl_node, "_Z23ggml_cl_compute_forwardP12ggml_backendP11ggml_tensor", Backend* backend,
              Tensor* node) {
    const Launching launching{node};
    return PERTOKEN_REAL(on_opencl_node)(backend, node);
}

#define PERTOKEN_CUDA_SYMBOL(length, name, rest) "_Z" #length #name "R25ggml_backend_cuda_context" rest

#define PERTOKEN_CUDA_OP(length, name)                                                                  \
    PERTOKEN_HOOK(void, on_##name, PERTOKEN_CUDA_SYMBOL(length, name, "P11ggml_tensor"), void* context, \
                  Tensor* node) {                                                                       \
        const Launching launching{node};                                                                \
        PERTOKEN_REAL(on_##name)(context, node);                                                        \
    }
PERTOKEN_CUDA_OP(16, ggml_cuda_op_add)
PERTOKEN_CUDA_OP(16, ggml_cuda_op_mul)
PERTOKEN_CUDA_OP(18, ggml_cuda_op_scale)
PERTOKEN_CUDA_OP(21, ggml_cuda_op_get_rows)
PERTOKEN_CUDA_OP(21, ggml_cuda_op_set_rows)
PERTOKEN_CUDA_OP(21, ggml_cuda_op_rms_norm)
PERTOKEN_CUDA_OP(17, ggml_cuda_op_rope)
PERTOKEN_CUDA_OP(21, ggml_cuda_op_soft_max)
PERTOKEN_CUDA_OP(19, ggml_cuda_op_swiglu)
PERTOKEN_CUDA_OP(23, ggml_cuda_op_swiglu_oai)
PERTOKEN_CUDA_OP(18, ggml_cuda_op_geglu)
PERTOKEN_CUDA_OP(17, ggml_cuda_op_silu)
PERTOKEN_CUDA_OP(17, ggml_cuda_op_gelu)
PERTOKEN_CUDA_OP(19, ggml_cuda_op_concat)
PERTOKEN_CUDA_OP(20, ggml_cuda_op_argsort)
PERTOKEN_CUDA_OP(19, ggml_cuda_op_add_id)
PERTOKEN_CUDA_OP(21, ggml_cuda_op_ssm_scan)
PERTOKEN_CUDA_OP(24, ggml_cuda_flash_attn_ext)
PERTOKEN_CUDA_OP(13, ggml_cuda_dup)

#define PERTOKEN_CUDA_PAIR(length, name)                                                                   \
    PERTOKEN_HOOK(void, on_##name, PERTOKEN_CUDA_SYMBOL(length, name, "P11ggml_tensorS2_"), void* context, \
                  Tensor* first, Tensor* second) {                                                         \
        const Launching launching{first, second};                                                          \
        PERTOKEN_REAL(on_##name)(context, first, second);                                                  \
    }
PERTOKEN_CUDA_PAIR(27, ggml_cuda_op_rms_norm_fused)
PERTOKEN_CUDA_PAIR(23, ggml_cuda_op_rope_fused)

// With a fusion, `result` is the last of the fused nodes.
#define PERTOKEN_CUDA_PRODUCT(length, name)                                                                         \
    PERTOKEN_HOOK(void, on_##name,                                                                                  \
                  PERTOKEN_CUDA_SYMBOL(length, name, "PK11ggml_tensorS3_S3_PS1_PK29ggml_cuda_mm_fusion_args_host"), \
                  void* context, const Tensor* weight, const Tensor* input, const Tensor* experts, Tensor* result,  \
                  const void* fused) {                                                                              \
        const auto* fusion = static_cast<const ProductFusion*>(fused);                                              \
        const bool has_gate = fusion != nullptr && fusion->gate_weight != nullptr;                                  \
        const Launching launching{product_by(weight, input),                                                        \
                                  has_gate ? product_by(fusion->gate_weight, input) : nullptr,                      \
                                  fusion != nullptr ? result : nullptr};                                            \
        PERTOKEN_REAL(on_##name)(context, weight, input, experts, result, fused);                                   \
    }
PERTOKEN_CUDA_PRODUCT(23, ggml_cuda_mul_mat_vec_q)
PERTOKEN_CUDA_PRODUCT(23, ggml_cuda_mul_mat_vec_f)
PERTOKEN_CUDA_PRODUCT(19, ggml_cuda_mul_mat_q)

#define PERTOKEN_CUDA_PLAIN_PRODUCT(length, name)                                                                    \
    PERTOKEN_HOOK(void, on_plain_##name, PERTOKEN_CUDA_SYMBOL(length, name, "PK11ggml_tensorS3_S3_PS1_"),            \
                  void* context, const Tensor* weight, const Tensor* input, const Tensor* experts, Tensor* result) { \
        const Launching launching{product_by(weight, input)};                                                        \
        PERTOKEN_REAL(on_plain_##name)(context, weight, input, experts, result);                                     \
    }
PERTOKEN_CUDA_PLAIN_PRODUCT(19, ggml_cuda_mul_mat_q)
PERTOKEN_CUDA_PLAIN_PRODUCT(19, ggml_cuda_mul_mat_f)

}  // namespace ptk::ggml
