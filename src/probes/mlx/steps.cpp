#include "mlx/steps.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <string_view>

#include "core/base/atomics.hpp"
#include "mlx/engine_abi.hpp"
#include "mlx/waiting.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::mlx {
namespace {

/// A healthy step has an eval and a read or two.
constexpr uint32_t most_unnamed_waits = 4;

struct ThreadSteps {
    pertoken_step own;
    Ticks paused;
    /// The step, of whoever made it, that `waits` counts for.
    uint64_t counted_step;
    uint32_t waits;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadSteps steps{};

pertoken_lane lane_of_evals() {
    static constinit pertoken_lane lane{};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
        lane = pertoken_lane_create("MLX's evals", PERTOKEN_ROLE_MAIN);
        pertoken_lane_set(lane, "engine", "mlx");
        pertoken_lane_set(lane, "build", version());
    });
    return lane;
}

void record_native_caller(const void* return_address) {
    Dl_info info{};
    if (dladdr(return_address, &info) == 0 || info.dli_fname == nullptr) return;
    std::string_view file = info.dli_fname;
    file.remove_prefix(file.rfind('/') + 1);
    const SiteFields site{.line = Line::sync, .name = info.dli_sname != nullptr ? info.dli_sname : "", .tensor = file};
    const MarkFields mark{.kind = MarkKind::caller,
                          .site = pertoken_private_site_register(&site),
                          .values = {index_of(Deed::waits), 1, 0}};
    pertoken_private_record_mark(&mark);
}

}  // namespace

void begin_eval_step() {
    if (steps.own.id != 0) pertoken_private_step_end_at(steps.own, steps.paused);
    const bool is_marked = pertoken_private_own_step().id != 0;
    steps.own = is_marked ? pertoken_step{} : pertoken_step_begin(lane_of_evals(), PERTOKEN_PHASE_OTHER, 0, 0);
    steps.paused = ticks_now();
}

uint64_t eval_step() { return steps.own.id; }

void pause_eval_step() {
    if (steps.own.id == 0 || pertoken_private_own_step().id != steps.own.id) return;
    steps.paused = ticks_now();
    pertoken_private_step_pause(steps.own, steps.paused);
}

void note_wait(const void* return_address) {
    const uint64_t step = pertoken_private_own_step().id;
    if (step != steps.counted_step) steps.waits = 0;
    steps.counted_step = step;
    if (step == 0 || ++steps.waits <= most_unnamed_waits) return;
    const auto record_caller = load_acquire(eval_bridge.record_caller);
    if (record_caller == nullptr || !record_caller()) record_native_caller(return_address);
}

void forget_eval_step() { steps = {}; }

}  // namespace ptk::mlx
