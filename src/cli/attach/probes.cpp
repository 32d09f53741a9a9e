#include "cli/attach/probes.hpp"

#include <array>

namespace ptk {

std::span<const Probe> all_probes() {
    static constexpr std::array probes{
        Probe{"libpertoken-ggml" PERTOKEN_LIBRARY_SUFFIX, Loading::preloaded, preload_variable,
              "load ggml as a shared library (llama.cpp, Ollama, llama-cpp-python, whisper.cpp)", "ggml's graphs"},
        Probe{"libpertoken-mlx" PERTOKEN_LIBRARY_SUFFIX, Loading::preloaded, preload_variable,
              "load MLX as a shared library", "MLX's evals"},
        Probe{"libpertoken-metal-calls.dylib", Loading::preloaded, preload_variable, "use Metal",
              "Metal's command buffers"},
        Probe{"python", Loading::python_path, "PYTHONPATH",
              "run transformers, mlx-lm or vLLM in CPython 3.10 or later (without -E, -I or -S)", "Python's engines"},
        Probe{"vulkan/explicit_layer.d", Loading::vulkan_layer, "VK_INSTANCE_LAYERS", "use Vulkan",
              "Vulkan's dispatches"},
        Probe{"libpertoken-opencl.so", Loading::listed, "OPENCL_LAYERS", "use OpenCL", "OpenCL's kernels"},
        Probe{"libpertoken-cuda.so", Loading::injected, "CUDA_INJECTION64_PATH", "use CUDA",
              "CUDA's kernels, copies and calls"},
        Probe{"libpertoken-nvtx.so", Loading::injected, "NVTX_INJECTION64_PATH", "use NVTX", "NVTX ranges"},
    };
    return probes;
}

}  // namespace ptk
