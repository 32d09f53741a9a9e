#include "trace/live/decoding/guarded_mapping.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <mutex>

#include "trace/error.hpp"

namespace ptk {
namespace {

struct Guard {
    std::atomic<bool> taken;
    std::atomic<uintptr_t> begin;
    std::atomic<uintptr_t> end;
    std::atomic<bool> faulted;
};

std::array<Guard, 4096> guards;
struct sigaction earlier_action;
uintptr_t page_bytes = 0;

void on_bus_error(int /*signal*/, siginfo_t* info, void* /*context*/) {
    const auto address = reinterpret_cast<uintptr_t>(info->si_addr);
    for (Guard& guard : guards) {
        if (address < guard.begin || address >= guard.end) continue;
        guard.faulted = true;
        void* page = reinterpret_cast<void*>(address / page_bytes * page_bytes);
        if (mmap(page, page_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) return;
    }
    // The fault is not in a guarded mapping. Restore the earlier handler, which gets it when the instruction is
    // retried.
    sigaction(SIGBUS, &earlier_action, nullptr);
}

void install_handler() {
    page_bytes = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
    struct sigaction action {};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &earlier_action);
}

}  // namespace

GuardedMapping::GuardedMapping(int fd, size_t bytes) {
    static std::once_flag once;
    std::call_once(once, install_handler);
    while (guard_ < guards.size() && guards[guard_].taken.exchange(true)) ++guard_;
    if (guard_ == guards.size()) throw Error(fmt::format("more than {} segments are open", guards.size()));
    Guard& guard = guards[guard_];
    void* memory = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        guard.taken = false;
        throw Error(fmt::format("it cannot be mapped: {}", std::strerror(errno)));
    }
    bytes_ = {static_cast<const std::byte*>(memory), bytes};
    guard.faulted = false;
    guard.begin = reinterpret_cast<uintptr_t>(memory);
    guard.end = guard.begin + bytes;
}

GuardedMapping::~GuardedMapping() {
    guards[guard_].end = 0;
    munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
    guards[guard_].taken = false;
}

bool GuardedMapping::faulted() const { return guards[guard_].faulted; }

}  // namespace ptk
