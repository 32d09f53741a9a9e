#include "cli/machine/bandwidth.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <chrono>
#include <cstring>
#include <ctime>
#include <span>
#include <system_error>
#include <thread>
#include <vector>

namespace ptk {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t passes = 6;
constexpr size_t line_words = 8;
constexpr size_t streams = 4;

size_t bytes_to_read(uint64_t memory_bytes) {
    uint64_t cache_bytes = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
    cache_bytes = static_cast<uint64_t>(std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), 0L));
#endif
    return std::min(std::clamp<uint64_t>(4 * cache_bytes, 256 << 20, 512 << 20), memory_bytes / 16);
}

/// One word of each cache line brings all of it in, so the figure does not depend on the vector unit. A core needs
/// several streams to have as many reads in flight as a matrix product has.
void read_all(std::span<const uint64_t> words) {
    const volatile uint64_t* data = words.data();
    const size_t length = words.size() / streams;
    for (size_t i = 0; i < length; i += line_words) {
        for (size_t stream = 0; stream < streams; ++stream) static_cast<void>(data[stream * length + i]);
    }
}

}  // namespace

Bandwidth measure_bandwidth(unsigned cores, uint64_t memory_bytes) {
    const size_t part_words = bytes_to_read(memory_bytes) / sizeof(uint64_t) / cores / 4096 * 4096;
    const size_t bytes = part_words * sizeof(uint64_t) * cores;
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return {};
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    std::array<Clock::time_point, passes + 1> times;
    std::array<std::clock_t, passes + 1> cpu_times{};
    size_t passed = 0;
    std::barrier together{cores, [&]() noexcept {
                              cpu_times[passed] = std::clock();
                              times[passed++] = Clock::now();
                          }};
    const auto work = [&](size_t part) {
        // Each thread touches its own pages first, which puts them on its node.
        const std::span words{static_cast<uint64_t*>(memory) + part * part_words, part_words};
        std::memset(words.data(), 1, words.size_bytes());
        together.arrive_and_wait();
        for (size_t pass = 0; pass < passes; ++pass) {
            read_all(words);
            together.arrive_and_wait();
        }
    };
    std::vector<std::thread> threads;
    for (size_t part = 1; part < cores; ++part) {
        try {
            threads.emplace_back(work, part);
        } catch (const std::system_error&) {
            together.arrive_and_drop();
        }
    }
    work(0);
    for (std::thread& thread : threads) thread.join();
    munmap(memory, bytes);

    Bandwidth best;
    const auto bytes_read = static_cast<double>(part_words * sizeof(uint64_t) * (threads.size() + 1));
    for (size_t pass = 0; pass < passes; ++pass) {
        const double seconds = std::chrono::duration<double>(times[pass + 1] - times[pass]).count();
        const double cpu_seconds = static_cast<double>(cpu_times[pass + 1] - cpu_times[pass]) / CLOCKS_PER_SEC;
        const auto rate = static_cast<uint64_t>(bytes_read / std::max(seconds, 1e-6));
        if (rate > best.bytes_per_second) best = {rate, cpu_seconds < 0.88 * seconds * cores};
    }
    return best;
}

}  // namespace ptk
