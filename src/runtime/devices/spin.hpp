// For probes: a thread that polls a device in a loop is waiting, and the whole loop is one wait.
#pragma once

#include <ctime>

#include "runtime/devices/device_api.hpp"

namespace ptk {

/// Detects one thread's polling loops. Each thread needs its own.
class Spin {
public:
    /// Call after each poll. With `counted_elsewhere`, a spin that is cut short is recorded but raises no count.
    void note_poll(pertoken_site site, bool ready, bool counted_elsewhere = false) {
        if (ready && polls_ == 0) return;
        const int64_t now_ns = monotonic_ns();
        const int64_t cpu_ns = thread_cpu_ns();
        if (now_ns - last_ns_ > longest_pause_ns || cpu_ns - last_cpu_ns_ > most_work_ns ||
            pertoken_private_own_step().id != first_.step.id) {
            end();
        }
        if (ready) {
            if (polls_ != 0) pertoken_span_since(site, {raw(first_.at)}, {});
            polls_ = 0;
            return;
        }
        if (polls_++ == 0) {
            first_ = pertoken_private_origin();
            first_ns_ = now_ns;
        }
        site_ = site;
        last_ = ticks_now();
        last_ns_ = now_ns;
        last_cpu_ns_ = cpu_ns;
        counted_elsewhere_ = counted_elsewhere;
    }

    /// Call when the thread does anything else. A loop that stopped before the device was ready ends at its last poll.
    void end() {
        const bool spun = polls_ > 1;
        polls_ = 0;
        if (!spun) return;
        pertoken_private_record_span_for(&first_, site_, last_);
        if (counted_elsewhere_) return;
        pertoken_private_count_for(&first_, PERTOKEN_COUNT_SYNC_WAITS, 1);
        pertoken_private_count_for(&first_, PERTOKEN_COUNT_SYNC_WAIT_NS, static_cast<uint64_t>(last_ns_ - first_ns_));
    }

private:
    // Between two polls of a loop a thread may sleep or be descheduled, but not work. If it used more CPU time or
    // paused for longer than this, it was doing something else and only checking the device now and then.
    static constexpr int64_t most_work_ns = 200'000;
    static constexpr int64_t longest_pause_ns = 100'000'000;

    static int64_t thread_cpu_ns() {
        timespec time{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
    }

    Origin first_;
    pertoken_site site_{};
    Ticks last_{};
    int64_t first_ns_ = 0;
    int64_t last_ns_ = 0;
    int64_t last_cpu_ns_ = 0;
    uint64_t polls_ = 0;
    bool counted_elsewhere_ = false;
};

}  // namespace ptk
