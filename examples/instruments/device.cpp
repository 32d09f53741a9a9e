// An engine that takes its own timestamps, and hands them in one step later. Try it both ways:
//
//   pertoken run -- ./device
//   PERTOKEN_PROFILE=1 ./device
//
// Its device is made up: it counts 50 ns ticks in 36 bits, and stalls for 2 ms before each buffer's last op.
#include <array>
#include <chrono>
#include <cstdint>
#include <pertoken/pertoken.hpp>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;  // CLOCK_MONOTONIC
using namespace std::chrono_literals;

constexpr std::array names{"norm", "matmul", "sample"};

uint64_t device_ticks(Clock::time_point time) { return time.time_since_epoch() / 50ns % (uint64_t{1} << 36); }

struct CommandBuffer {
    std::array<uint64_t, 2 * names.size()> ticks{};
    Clock::time_point done;
    pertoken::Ticks submitted{};
};

CommandBuffer submit(const pertoken::Queue& queue) {
    CommandBuffer buffer;
    buffer.submitted = queue.submitted();
    const Clock::time_point start = Clock::now();
    const std::array schedule{0us, 200us, 200us, 1200us, 3200us, 3300us};
    for (size_t i = 0; i < schedule.size(); ++i) buffer.ticks[i] = device_ticks(start + schedule[i]);
    buffer.done = start + schedule.back();
    return buffer;
}

void hand_in(const pertoken::Queue& queue, const CommandBuffer& buffer) {
    pertoken::BufferTimes times{names, buffer.ticks};
    times.ns_per_tick = 50;
    times.valid_bits = 36;
    times.submitted = buffer.submitted;
    const Clock::time_point now = Clock::now();
    times.calibration_ticks = device_ticks(now);
    times.calibration_ns = now.time_since_epoch() / 1ns;
    queue.report(times);
}

}  // namespace

int main() {
    const pertoken::Queue queue{"made-up GPU", "compute"};
    CommandBuffer last;
    for (int token = 0; token < 10; ++token) {
        const pertoken::Step step{pertoken::Phase::decode};
        const CommandBuffer buffer = submit(queue);
        if (token != 0) hand_in(queue, last);
        last = buffer;
        PERTOKEN_SPAN(sync, "wait for the device");
        std::this_thread::sleep_until(buffer.done);
    }
    hand_in(queue, last);
}
