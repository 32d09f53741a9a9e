// A ggml back end that launches its nodes as ggml's CUDA back end does, on the stand-in for CUPTI. The first graph is
// launched kernel by kernel, the second is captured, and it and the rest are then launched whole.
#include <dlfcn.h>
#include <ggml-backend-impl.h>
#include <ggml-impl.h>
#include <pertoken/pertoken.h>
#include <unistd.h>

#include <vector>

#include "stand_in_cupti.h"

struct ggml_backend_cuda_context {
    bool captures = false;
    std::vector<std::pair<const char*, uint64_t>> captured;
};
struct ggml_cuda_mm_fusion_args_host {
    const ggml_tensor* x_bias = nullptr;
    const ggml_tensor* gate = nullptr;
};

namespace {

uint64_t busy_until = 0;

uint32_t call(uint32_t which, const char* symbol = nullptr) {
    static uint32_t id = 0;
    stand_in_symbol = symbol;
    stand_in_call(CUPTI_CB_DOMAIN_RUNTIME_API, which, CUPTI_API_ENTER, ++id, 0);
    stand_in_call(CUPTI_CB_DOMAIN_RUNTIME_API, which, CUPTI_API_EXIT, id, 0);
    return id;
}

/// Each kernel starts early, and waits for the one before.
void run_kernel(uint32_t id, const char* name, uint64_t ns) {
    uint64_t now = 0;
    cuptiGetTimestamp(&now);
    KernelRecord record{};
    record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    record.start = std::max(now, busy_until - std::min(busy_until, uint64_t{5000}));
    record.end = busy_until = std::max(now, busy_until) + ns;
    record.correlationId = id;
    record.name = name;
    stand_in_record(&record, sizeof record, record.end);
}

void launch(ggml_backend_cuda_context& context, const char* name, uint64_t ns) {
    const uint32_t id = call(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, name);
    if (context.captures) return context.captured.emplace_back(name, ns), void();
    run_kernel(id, name, ns);
}

}  // namespace

void ggml_cuda_op_rms_norm(ggml_backend_cuda_context& context, ggml_tensor* /*dst*/) {
    launch(context, "rms_norm_f32", 1'000'000);
}

void ggml_cuda_mul_mat_vec_q(ggml_backend_cuda_context& context, const ggml_tensor* /*weight*/,
                             const ggml_tensor* /*input*/, const ggml_tensor* /*ids*/, ggml_tensor* /*dst*/,
                             const ggml_cuda_mm_fusion_args_host* /*fusion*/) {
    launch(context, "quantize_q8_1", 1'000'000);
    launch(context, "mul_mat_vec_q", 3'000'000);
}

namespace {

ggml_status compute(ggml_backend_t /*backend*/, ggml_cgraph* graph) {
    static ggml_backend_cuda_context context;
    static int runs = 0;
    if ((context.captures = ++runs == 2)) call(CUPTI_RUNTIME_TRACE_CBID_cudaStreamBeginCapture_v10000);
    if (runs <= 2) {
        ggml_tensor** nodes = graph->nodes;
        ggml_cuda_op_rms_norm(context, nodes[0]);
        const ggml_cuda_mm_fusion_args_host fusion{.gate = nodes[1]->src[0]};
        ggml_cuda_mul_mat_vec_q(context, nodes[2]->src[0], nodes[2]->src[1], nullptr, nodes[3], &fusion);
        launch(context, "cublas_gemm", 2'000'000);
    }
    if (context.captures) call(CUPTI_RUNTIME_TRACE_CBID_cudaStreamEndCapture_v10000);
    const uint32_t id = runs >= 2 ? call(CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000) : 0;
    for (const auto& [name, ns] : context.captured) run_kernel(id, name, ns);
    usleep(10'000);
    return GGML_STATUS_SUCCESS;
}

}  // namespace

int main() {
    reinterpret_cast<int (*)()>(dlsym(dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW), "InitializeInjection"))();
    DeviceRecord device{};
    device.kind = CUPTI_ACTIVITY_KIND_DEVICE;
    device.globalMemoryBandwidth = 2'000'000;
    device.name = "Stand-in";
    stand_in_record(&device, sizeof device, 0);

    ggml_context* memory = ggml_init({.mem_size = 8 << 20});
    const auto weight = [&](const char* name) {
        return ggml_set_name(ggml_new_tensor_2d(memory, GGML_TYPE_F32, 512, 512), name);
    };
    ggml_tensor* norm =
        ggml_set_name(ggml_rms_norm(memory, ggml_new_tensor_1d(memory, GGML_TYPE_F32, 512), 1), "norm-7");
    ggml_tensor* gate = ggml_mul_mat(memory, weight("blk.7.ffn_gate.weight"), norm);
    ggml_tensor* up = ggml_mul_mat(memory, weight("blk.7.ffn_up.weight"), norm);
    ggml_tensor* down = ggml_mul_mat(memory, weight("blk.7.ffn_down.weight"), ggml_swiglu_split(memory, gate, up));
    ggml_cgraph* graph = ggml_new_graph(memory);
    ggml_build_forward_expand(graph, down);

    ggml_backend backend{};
    backend.iface.get_name = [](ggml_backend_t) { return "CUDA0"; };
    backend.iface.graph_compute = compute;
    for (int token = 0; token < 4; ++token) {
        const pertoken_step step = pertoken_step_begin({}, PERTOKEN_PHASE_DECODE, 1, 1);
        ggml_backend_graph_compute(&backend, graph);
        pertoken_step_end(step);
    }
}
