#include "cuda/reporter.hpp"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "core/base/atomics.hpp"
#include "core/platform/lock.hpp"
#include "cuda/cupti.hpp"
#include "cuda/delivery.hpp"

namespace ptk::cuda {
namespace {

/// CUPTI's own periodic flush hands over full buffers only, which could take minutes.
constexpr useconds_t flush_every_us = 50'000;

/// Held for a whole round. Neither the program's calls nor CUPTI's callbacks take it.
constinit Mutex round_mutex;
constinit Delivery delivery;
constinit bool ended = false;

constinit bool reporting = false;
constinit pid_t owner = 0;

/// Reads CUPTI's clock a few times, and keeps the reading that took least time. CUPTI's timestamp callback would make
/// this unnecessary, but it yields zeros from CUDA 12.6.2 to 13.0.
void calibrate() {
    ClockPair best;
    int64_t best_width_ns = INT64_MAX;
    for (int tries = 0; tries < 5; ++tries) {
        uint64_t ticks = 0;
        const int64_t before_ns = monotonic_ns();
        if (cupti.cuptiGetTimestamp(&ticks) != abi::Result::success) return;
        const int64_t width_ns = monotonic_ns() - before_ns;
        if (width_ns >= best_width_ns) continue;
        best_width_ns = width_ns;
        best = {Ticks{ticks}, before_ns + width_ns / 2};
    }
    delivery.clock().calibrate(raw(best.ticks), best.ns);
}

/// False once the last round is over.
bool run_round(bool last) {
    const Locked lock{round_mutex};
    if (ended) return false;
    ended = last;
    // A plain flush keeps back each buffer that has a record of unfinished work. Neither kind waits for the device.
    if (is_reporting()) cupti.cuptiActivityFlushAll(last ? abi::flush_forced : 0);
    calibrate();
    delivery.deliver(last, is_reporting());
    if (last) stop_expecting_records();
    return true;
}

void* run_rounds(void*) {
    do {
        usleep(flush_every_us);
    } while (run_round(false));
    return nullptr;
}

void report_at_exit() {
    // A forked child cannot use CUDA, and may have inherited the locks held.
    if (getpid() == owner) run_round(true);
}

/// Starts the reporter thread with all signals blocked, so that the program's signals are never delivered to it.
bool start_thread() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread{};
    const bool started = pthread_create(&thread, nullptr, run_rounds, nullptr) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (!started) return false;
    pthread_setname_np(thread, "pertoken-cupti");
    pthread_detach(thread);
    return true;
}

abi::Result enable_records() {
    // Otherwise CUPTI zeroes each buffer on the thread that is launching.
    uint8_t zeroed = 1;
    size_t size = sizeof zeroed;
    cupti.cuptiActivitySetAttribute(abi::zeroed_buffers_attribute, &size, &zeroed);
    abi::Result result = cupti.cuptiActivityRegisterCallbacks(on_buffer_requested, on_buffer_completed);
    for (const abi::Kind kind :
         {abi::Kind::concurrent_kernel, abi::Kind::copy, abi::Kind::peer_copy, abi::Kind::fill}) {
        if (result == abi::Result::success) result = cupti.cuptiActivityEnable(kind);
    }
    // Device records only give the GPUs' model names, so a failure here is ignored.
    if (result == abi::Result::success) cupti.cuptiActivityEnable(abi::Kind::device);
    return result;
}

}  // namespace

void start_reporting() {
    open_inbox();
    find_demangler();
    if (const abi::Result result = enable_records(); result != abi::Result::success) {
        return note({"CUPTI refused to trace the GPU (", text_of(result), "), so CUDA has counts and calls only."});
    }
    calibrate();
    owner = getpid();
    store_relaxed(reporting, true);
    std::atexit(report_at_exit);
    if (!start_thread()) note({"The CUDA probe could not start its thread, so it reports only when the program ends."});
}

bool is_reporting() { return load_relaxed(reporting); }

void stop_expecting_records() { store_relaxed(reporting, false); }

}  // namespace ptk::cuda
