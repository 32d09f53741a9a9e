#include "vulkan/spins.hpp"

#include <ctime>
#include <pertoken/pertoken.hpp>

#include "runtime/device_api.hpp"

namespace ptk::vulkan {
namespace {

// Between two polls of a spin a thread may sleep or be descheduled, but not work. Past these it was doing something
// else, and merely looked at the fence now and then.
constexpr int64_t most_work_ns = 200'000;
constexpr int64_t longest_pause_ns = 100'000'000;

struct Spin {
    Origin first;
    Ticks last;
    int64_t first_ns;
    int64_t last_ns;
    int64_t last_cpu_ns;
    uint64_t polls;
    bool counted_elsewhere;
};
constinit thread_local Spin spin{};

int64_t thread_cpu_ns() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

pertoken_site spin_site() { return PERTOKEN_SITE(sync, "spin on device").handle(); }

}  // namespace

void note_poll(bool ready, bool counted_elsewhere) {
    Spin& own = spin;
    if (ready && own.polls == 0) return;
    const int64_t now_ns = monotonic_ns();
    const int64_t cpu_ns = thread_cpu_ns();
    if (now_ns - own.last_ns > longest_pause_ns || cpu_ns - own.last_cpu_ns > most_work_ns ||
        pertoken_private_own_step().id != own.first.step.id) {
        end_spin();
    }
    if (ready) {
        if (own.polls != 0) pertoken_span_since(spin_site(), {raw(own.first.at)}, {});
        own.polls = 0;
        return;
    }
    if (own.polls++ == 0) {
        own.first = pertoken_private_origin();
        own.first_ns = now_ns;
    }
    own.last = ticks_now();
    own.last_ns = now_ns;
    own.last_cpu_ns = cpu_ns;
    own.counted_elsewhere = counted_elsewhere;
}

void end_spin() {
    Spin& own = spin;
    const bool spun = own.polls > 1;
    own.polls = 0;
    if (!spun) return;
    pertoken_private_record_span_for(&own.first, spin_site(), own.last);
    if (own.counted_elsewhere) return;
    pertoken_private_count_for(&own.first, PERTOKEN_COUNT_SYNC_WAITS, 1);
    pertoken_private_count_for(&own.first, PERTOKEN_COUNT_SYNC_WAIT_NS,
                               static_cast<uint64_t>(own.last_ns - own.first_ns));
}

}  // namespace ptk::vulkan
