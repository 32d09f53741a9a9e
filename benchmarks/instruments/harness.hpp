// What every case shares, so that ours and the peers' run in the same loop.
#pragma once

#include <benchmark/benchmark.h>
#include <sched.h>

#include <array>
#include <cstdint>
#include <random>

namespace bench {

/// Gives each thread of a case a core of its own.
inline void pin(int thread) {
    static const cpu_set_t allowed = [] {
        cpu_set_t set;
        sched_getaffinity(0, sizeof set, &set);
        return set;
    }();
    int skip = thread % CPU_COUNT(&allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (!CPU_ISSET(cpu, &allowed) || skip-- != 0) continue;
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        sched_setaffinity(0, sizeof one, &one);
    }
}

/// Calls `operation(i)` in a loop. Nothing in memory stays in a register from one call to the next.
template <class Operation>
void repeat(benchmark::State& state, Operation operation) {
    pin(state.thread_index());
    uint32_t i = 0;
    operation(i);
    for (auto _ : state) {
        operation(i++);
        benchmark::ClobberMemory();
    }
}

/// Latencies in nanoseconds, spread around 20 µs.
inline const std::array<uint64_t, 1024> latencies = [] {
    std::mt19937 random{1};
    std::lognormal_distribution<double> spread{10, 1};
    std::array<uint64_t, 1024> values{};
    for (uint64_t& value : values) value = static_cast<uint64_t>(spread(random));
    return values;
}();

inline uint64_t latency(uint32_t i) { return latencies[i % latencies.size()]; }

inline constexpr std::array<uint64_t, 16> bounds{1000,   2000,   3000,   5000,    7000,    10'000,  15'000,  20'000,
                                                 30'000, 50'000, 70'000, 100'000, 150'000, 200'000, 300'000, 500'000};

inline constexpr uint32_t layers = 32;
inline constexpr int64_t read_bytes = 4096;
inline constexpr int scraped_series = 10'000;

}  // namespace bench

#define ONE_THREAD(name) BENCHMARK(name)->UseRealTime()->Threads(1)
#define ONE_AND_TWO_THREADS(name) ONE_THREAD(name)->Threads(2)
