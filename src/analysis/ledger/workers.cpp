#include "analysis/ledger/workers.hpp"

#include <charconv>
#include <cmath>

#include "analysis/statistics.hpp"

namespace ptk {
namespace {

/// The system is read about this often, so its waiting may belong to any step within so long.
constexpr double most_unplaced_ns = 250e6;

double amount(int64_t value, double unit = one_cpu) { return std::clamp(static_cast<double>(value) / unit, 0.0, 1e5); }

}  // namespace

WorkerTimes& WorkerTimes::operator+=(const WorkerTimes& other) {
    op_ns += other.op_ns;
    each_other_ns += other.each_other_ns;
    cpu_ns += other.cpu_ns;
    barrier_ns += other.barrier_ns;
    has_barriers |= other.has_barriers;
    has_system |= other.has_system;
    return *this;
}

WorkerTimes WorkerTimes::part(int64_t total_ns, int64_t barriers_ns) const {
    const auto share = [](int64_t ns, int64_t some, int64_t all) { return all > 0 ? prorated(ns, some, all) : 0; };
    const int64_t own_each_other_ns = share(each_other_ns, barriers_ns, barrier_ns);
    const int64_t lost_in_work_ns = cpu_ns - (barrier_ns - each_other_ns);
    const int64_t own_cpu_ns =
        barriers_ns - own_each_other_ns + share(lost_in_work_ns, total_ns - barriers_ns, op_ns - barrier_ns);
    return {total_ns, own_each_other_ns, own_cpu_ns, barriers_ns, has_barriers, has_system};
}

std::vector<std::pair<std::string_view, int64_t>> worker_states(const WorkerTimes& times) {
    if (!times.is_known()) return {};
    std::vector<std::pair<std::string_view, int64_t>> states{{"working", times.working_ns()}};
    if (times.has_barriers) states.emplace_back("waiting_for_each_other", times.each_other_ns);
    if (times.has_system) states.emplace_back("waiting_for_cpu", times.cpu_ns);
    return states;
}

CpuUse& CpuUse::operator+=(const CpuUse& other) {
    if (other.ns <= 0) return *this;
    ns += other.ns;
    has_stolen &= other.has_stolen;
    for (const auto mean : {&CpuUse::running, &CpuUse::waiting, &CpuUse::stolen, &CpuUse::throttled, &CpuUse::others,
                            &CpuUse::threads, &CpuUse::allowed, &CpuUse::cores, &CpuUse::quota}) {
        this->*mean += (other.*mean - this->*mean) * (other.ns / ns);
    }
    return *this;
}

std::optional<unsigned> stated_threads(const Lane& lane, bool for_batches) {
    auto setting = for_batches ? lane.settings.find("batch_threads") : lane.settings.end();
    if (setting == lane.settings.end()) setting = lane.settings.find("threads");
    if (setting == lane.settings.end()) return std::nullopt;
    unsigned threads = 0;
    std::from_chars(setting->second.data(), setting->second.data() + setting->second.size(), threads);
    return threads != 0 ? std::optional{threads} : std::nullopt;
}

CpuUse WorkerTracker::cpu_use(const Catalog& catalog, const Step& step, const Window& window) {
    processes_.resize(catalog.processes.size());
    const Lane& lane = catalog.lanes[step.lane];
    CpuUse& latest = processes_[lane.process].use;
    for (const Mark& mark : step.marks) {
        const auto& values = mark.values;
        if (mark.kind == MarkKind::cpu_use) {
            latest = {
                .ns = 1, .running = amount(values[0]), .waiting = amount(values[1]), .threads = amount(values[2], 1)};
        } else if (mark.kind == MarkKind::cpu_taken) {
            latest.stolen = amount(values[0]);
            latest.has_stolen = values[0] >= 0;
            latest.throttled = amount(values[1]);
            latest.others = amount(values[2]);
        } else if (mark.kind == MarkKind::cpu_limits) {
            latest.allowed = amount(values[0], 1);
            latest.cores = amount(values[1], 1);
            latest.quota = amount(values[2]);
        }
    }
    if (latest.ns == 0) return {};
    CpuUse use = latest;
    use.ns = static_cast<double>(window.elapsed_ns());
    // Most kernels count a throttled thread as queued too.
    use.waiting = std::max(use.waiting, use.throttled) + use.stolen;
    if (const auto stated = stated_threads(lane, step.input_tokens > 1)) use.threads = *stated;
    use.threads = std::max(use.threads, 1.0);
    return use;
}

WorkerTimes WorkerTracker::split(const Catalog& catalog, const Step& step, const Ledger& ledger, const CpuUse& use) {
    WorkerTimes times{.has_system = use.ns > 0};
    if (ledger.lines[Line::op] == 0) return times;
    for (size_t i = 0; i < step.events.size(); ++i) {
        const Event& event = step.events[i];
        // Only an op on the CPU has a share at barriers.
        const bool is_cpu_op = event.barrier_share != 0 ||
                               (catalog.sites[event.site].line == Line::op && !catalog.tracks[event.track].is_device());
        if (!is_cpu_op) continue;
        times.op_ns += ledger.shares[i];
        times.barrier_ns += barrier_ns_of(event, ledger.shares[i]);
        times.has_barriers |= event.barrier_share != 0;
    }
    times.each_other_ns = times.barrier_ns;
    if (!times.has_system || times.op_ns == 0) return times;

    // While one worker has no CPU, all wait for it. So the op loses the sum of their waits, as far as there is room for
    // that: in each worker's own wait, and in the time at barriers.
    const auto op_ns = static_cast<double>(times.op_ns);
    const double in_work_ns = op_ns - static_cast<double>(times.barrier_ns);
    double& unplaced_ns = processes_[catalog.lanes[step.lane].process].unplaced_ns;
    unplaced_ns = std::min(unplaced_ns, most_unplaced_ns) + use.waiting * op_ns;
    const double own_ns = std::min(use.waiting / use.threads, 1.0) * op_ns;
    const double outside_barriers_ns =
        std::min({own_ns, unplaced_ns, in_work_ns * use.waiting / (use.waiting + use.running + 1e-9)});
    const double at_barriers_ns = std::min(unplaced_ns - outside_barriers_ns, static_cast<double>(times.barrier_ns));
    unplaced_ns -= outside_barriers_ns + at_barriers_ns;
    times.each_other_ns -= static_cast<int64_t>(at_barriers_ns);
    times.cpu_ns = static_cast<int64_t>(at_barriers_ns) + static_cast<int64_t>(outside_barriers_ns);
    return times;
}

}  // namespace ptk
