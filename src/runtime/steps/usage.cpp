#include "runtime/steps/usage.hpp"

#include <algorithm>

#include "runtime/probe_api/probe_api.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/threads.hpp"

namespace ptk::runtime {
namespace {

constexpr double least_interval_ns = 500'000;

bool refresh_usage(Thread& thread, Ticks time) {
    UsageState& usage = thread.usage;
    if (usage.latest_at != Ticks{} &&
        static_cast<double>(ticks_between(usage.latest_at, time)) * current_ns_per_tick(time) < least_interval_ns) {
        return false;
    }
    usage.latest = platform::usage();
    usage.latest_at = now();
    return true;
}

}  // namespace

void begin_usage(Thread& thread, Ticks time) {
    UsageState& usage = thread.usage;
    usage.first_at = refresh_usage(thread, time) ? time : usage.latest_at;
    usage.first = usage.latest;
    usage.step = 0;
}

bool note_usage(Thread& thread, uint64_t step, Ticks time) {
    UsageState& usage = thread.usage;
    if (usage.step != step || !refresh_usage(thread, time)) return false;
    const platform::Usage& first = usage.first;
    const platform::Usage& latest = usage.latest;
    if (first.cpu_ns < 0 || latest.cpu_ns < first.cpu_ns) return true;
    const auto wall_ns = static_cast<int64_t>(elapsed_ns(usage.first_at, usage.latest_at));
    const uint64_t switches = uint64_t{latest.sleeps - first.sleeps} << 32 | (latest.preemptions - first.preemptions);
    const MarkFields mark{.kind = MarkKind::usage,
                          .step = {step},
                          .values = {std::max<int64_t>(wall_ns - (latest.cpu_ns - first.cpu_ns), 0),
                                     static_cast<int64_t>(switches), latest.storage_bytes - first.storage_bytes}};
    pertoken_private_record_mark(&mark);
    return true;
}

}  // namespace ptk::runtime
