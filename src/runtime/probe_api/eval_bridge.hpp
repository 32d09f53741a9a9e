// What the MLX probe and the Python module tell each other.
#pragma once

#include <dlfcn.h>

#include <cstdint>

namespace ptk {

struct EvalBridge {
    /// The time that has been spent inside MLX's evals and waits so far, in which no Python was slow.
    uint64_t (*waited_ns)();
    /// The step that the probe has made of the calling thread's last eval, if any.
    uint64_t (*eval_step)();
    /// Set by the Python module. Records the Python code that the calling thread is running as a wait's caller, and
    /// returns false if there is none.
    bool (*record_caller)();
    /// When the first of MLX's calls returned, since the Python module last set this to 0. In ticks.
    uint64_t first_return;
};

/// Null if that probe is absent, or of another release.
inline EvalBridge* find_eval_bridge() {
    void* bridge = dlsym(RTLD_DEFAULT, "pertoken_private_eval_bridge_" PERTOKEN_VERSION);
    if (bridge == nullptr) dlerror();
    return static_cast<EvalBridge*>(bridge);
}

}  // namespace ptk
