#include "runtime/steps/reported_waits.hpp"

#include <algorithm>
#include <array>

namespace ptk::runtime {
namespace {

struct ReportedWait {
    Ticks begin;
    uint64_t ns;
};

/// The latest waits of one owner that no other has enclosed yet.
struct WaitHistory {
    bool is_taken;
    uint32_t count;
    uint64_t owner;
    std::array<ReportedWait, 8> waits;
};

constinit std::array<WaitHistory, 128> histories{};

}  // namespace

NewWaiting add_reported_wait(uint64_t owner, Ticks begin, uint64_t ns) {
    WaitHistory& history = histories[owner % histories.size()];
    // Nothing in the host may wait for a lock here, so two threads at once count their waits in full.
    if (__atomic_exchange_n(&history.is_taken, true, __ATOMIC_ACQUIRE)) return {1, ns};
    if (history.owner != owner) history.count = 0;
    history.owner = owner;
    NewWaiting added{1, ns};
    for (; history.count != 0 && ticks_between(begin, history.waits[history.count - 1].begin) >= 0; --history.count) {
        added = {0, added.ns - std::min(added.ns, history.waits[history.count - 1].ns)};
    }
    if (history.count == history.waits.size()) {
        history.waits[history.count - 2].ns += history.waits[history.count - 1].ns;
        --history.count;
    }
    history.waits[history.count++] = {begin, ns};
    __atomic_store_n(&history.is_taken, false, __ATOMIC_RELEASE);
    return added;
}

}  // namespace ptk::runtime
