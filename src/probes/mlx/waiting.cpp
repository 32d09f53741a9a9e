#include "mlx/waiting.hpp"

#include <pertoken/pertoken.h>

#include "core/base/atomics.hpp"
#include "core/platform/ticks.hpp"
#include "mlx/steps.hpp"

namespace ptk::mlx {
namespace {

constinit int64_t total_ns = 0;
/// 0 outside any call.
constinit int64_t since_ns = 0;

uint64_t waited_ns() {
    const int64_t since = load_relaxed(since_ns);
    return static_cast<uint64_t>(load_relaxed(total_ns) + (since != 0 ? monotonic_ns() - since : 0));
}

}  // namespace

constinit EvalBridge eval_bridge{.waited_ns = waited_ns, .eval_step = eval_step};

void begin_waiting() { store_relaxed(since_ns, monotonic_ns()); }

void end_waiting() {
    if (load_relaxed(eval_bridge.first_return) == 0) store_relaxed(eval_bridge.first_return, pertoken_now().value);
    const int64_t since = __atomic_exchange_n(&since_ns, 0, __ATOMIC_RELAXED);
    if (since != 0) __atomic_add_fetch(&total_ns, monotonic_ns() - since, __ATOMIC_RELAXED);
}

}  // namespace ptk::mlx
