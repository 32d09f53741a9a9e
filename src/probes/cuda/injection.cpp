// The entry point that CUDA's driver calls, as it starts up, in the library named by CUDA_INJECTION64_PATH.
#include <pthread.h>

#include <cstdlib>

#include "core/platform/host_state.hpp"
#include "core/platform/platform.hpp"
#include "cuda/calls.hpp"
#include "cuda/cupti.hpp"
#include "cuda/reporter.hpp"

namespace ptk::cuda {
namespace {

/// It must make no CUDA call: the driver is not ready for one.
void start() {
    const KeepErrno kept;
    if (abi::Subscriber subscriber{}; subscribe(on_callback, subscriber)) {
        start_reporting();
        follow_calls(subscriber);
        if (std::strtoull(platform::environment("PERTOKEN_EVERY"), nullptr, 10) > 1) {
            note({"CUPTI traces the steps that --every skips too, so its own cost is in both kinds of step."});
        }
    }
}

}  // namespace
}  // namespace ptk::cuda

/// Always returns success, so that CUDA runs as usual even if the probe could not start.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ptk::cuda::start);
    return 1;
}
