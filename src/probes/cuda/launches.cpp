#include "cuda/launches.hpp"

#include <algorithm>

namespace ptk::cuda {
namespace {

constexpr size_t max_launches = size_t{1} << 20;
/// How long after a launch's latest record another may come.
constexpr int64_t quiet_ns = 1'000'000'000;
/// How long to wait for a launch's first record: just under the ten seconds for which the reader holds a step back.
constexpr int64_t patience_ns = 9'000'000'000;

bool comes_before(uint32_t first, uint32_t second) { return static_cast<int32_t>(second - first) > 0; }

bool is_awaited(const Launch& launch, int64_t now_ns) {
    const bool quiet = now_ns - launch.heard_ns > quiet_ns;
    if (launch.answered) return launch.expect == Expect::graph && !quiet;
    return launch.expect == Expect::kernel || launch.expect == Expect::graph ||
           (launch.expect == Expect::copy && !quiet);
}

}  // namespace

bool Launches::add(Launch launch, int64_t now_ns) {
    launch.heard_ns = now_ns;
    if (launches_.size() == max_launches || !launches_.push(launch)) return false;
    // Only calls that overlapped on different threads come out of order.
    Launch* at = &launches_.back();
    for (; at != launches_.begin() && comes_before(launch.correlation, at[-1].correlation); --at) *at = at[-1];
    *at = launch;
    return true;
}

Launch* Launches::find(uint32_t correlation) const {
    Launch* at = std::ranges::lower_bound(launches_, correlation, comes_before, &Launch::correlation);
    return at != launches_.end() && at->correlation == correlation ? at : nullptr;
}

Launch* Launches::answer(uint32_t correlation, int64_t now_ns) {
    const auto hear = [&](uint32_t id) {
        Launch* launch = find(id);
        if (launch != nullptr) {
            launch->answered = true;
            launch->heard_ns = now_ns;
        }
        return launch;
    };
    Launch* launch = hear(correlation);
    return launch != nullptr && launch->outer_correlation != 0 ? hear(launch->outer_correlation) : launch;
}

Ticks Launches::settle(int64_t now_ns, void (*on_unanswered)(const Launch& launch)) {
    Ticks earliest = nothing_pending;
    size_t kept = 0;
    for (const Launch& launch : launches_) {
        const bool awaited = is_awaited(launch, now_ns);
        if (now_ns - launch.heard_ns > (launch.answered ? quiet_ns : patience_ns)) {
            if (awaited) on_unanswered(launch);
            continue;
        }
        if (awaited) earliest = earlier(earliest, launch.origin.at);
        launches_[kept++] = launch;
    }
    launches_.truncate(kept);
    return earliest;
}

void Launches::give_up(int64_t now_ns, void (*on_given_up)(const Launch& launch)) {
    for (Launch& launch : launches_) {
        if (!is_awaited(launch, now_ns)) continue;
        on_given_up(launch);
        launch.expect = Expect::nothing;
    }
}

}  // namespace ptk::cuda
