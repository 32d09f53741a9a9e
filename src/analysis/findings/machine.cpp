#include "analysis/findings/machine.hpp"

#include <algorithm>
#include <cmath>

namespace ptk {
namespace {

/// Of the time. The system's own work takes a few per cent from any engine that uses every core.
constexpr double least_lost = 0.15;
/// Below this, an op is over before a second thread has started on it.
constexpr double shortest_shared_op_ns = 4000;
/// What workers lose at barriers when nothing is wrong.
constexpr double usual_barrier_share = 0.1;
/// Of the memory's limit. On some machines, an engine gets no further than this with any number of threads.
constexpr double surely_reached_share = 0.5;

double ratio(int64_t part, int64_t whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

bool runs_on_cpu(const PhaseReport& phase) { return ratio(phase.workers.op_ns, phase.lines[Line::op]) >= 0.5; }

/// The most that the ops could gain before the memory's bandwidth stops them.
double room_below_limit(const PhaseReport& phase) {
    return phase.limit && phase.limit->least_ns != 0 ? ratio(phase.limit->op_ns, phase.limit->least_ns) : HUGE_VAL;
}

std::optional<Adjustment> change_threads(const Evidence& evidence, double threads) {
    const bool apart =
        evidence.phase != Phase::decode && stated_threads(evidence.lane, true) != stated_threads(evidence.lane, false);
    return evidence.change(apart ? Setting::batch_threads : Setting::threads, static_cast<unsigned>(threads));
}

/// Work is shared evenly, so every op then waits for the threads that are on efficiency cores.
std::optional<Finding> threads_on_slow_cores(const Evidence& evidence, double threads) {
    const PhaseReport& phase = evidence.report;
    const double fast = std::round(phase.cpu_use.cores);
    if (!evidence.summary.facts.contains(performance_cores_fact) || fast < 1 || threads <= fast || !runs_on_cpu(phase))
        return std::nullopt;
    Finding finding =
        evidence.quicker(FindingKind::too_many_threads, static_cast<double>(phase.workers.op_ns), 1.2, Range{1, 3});
    finding.subject = "efficiency cores";
    finding.has = threads;
    finding.wants = fast;
    finding.change = change_threads(evidence, fast);
    finding.worth_trying = true;
    return finding;
}

std::optional<Finding> too_many_threads(const Evidence& evidence, double threads) {
    const PhaseReport& phase = evidence.report;
    if (std::optional<Finding> finding = threads_on_slow_cores(evidence, threads)) return finding;
    const WorkerTimes& workers = phase.workers;
    const double wanted = std::max(std::floor(phase.cpu_use.usable() + 0.01), 1.0);
    // From outside there are no ops, so all of the time is taken for theirs.
    const bool from_outside = is_seen_from_outside(evidence.lane);
    if (threads <= std::ceil(phase.cpu_use.usable() - 0.01) || !(from_outside || runs_on_cpu(phase)))
        return std::nullopt;
    // The work itself stays, and fewer threads share it. It is at most the time outside barriers, and at least the part
    // of that in which a thread had its CPU.
    const auto speedup_if = [&](int64_t work_ns) {
        return wanted / threads / std::max(ratio(work_ns, workers.op_ns), 1e-3) * (1 - usual_barrier_share);
    };
    Range range{1, threads / wanted * 2};
    if (workers.has_barriers) {
        range = {0.8 * speedup_if(workers.op_ns - workers.barrier_ns), 1.25 * speedup_if(workers.working_ns())};
    }
    range.high = std::max(range.high, 1.5);
    const int64_t ns = from_outside ? phase.timed_wall_ns : workers.op_ns;
    Finding finding = evidence.quicker(FindingKind::too_many_threads, static_cast<double>(ns),
                                       std::max(std::sqrt(std::max(range.low, 1.0) * range.high), 1.2), range);
    finding.has = threads;
    finding.wants = wanted;
    finding.change = change_threads(evidence, wanted);
    finding.worth_trying = range.low <= 1;
    return finding;
}

std::optional<Finding> too_few_threads(const Evidence& evidence, double threads) {
    const PhaseReport& phase = evidence.report;
    const CpuUse& use = phase.cpu_use;
    // A core's second hardware thread adds little.
    const double wanted = std::floor(std::min({use.cores, use.usable(), use.allowed - use.others + 0.4}) + 0.01);
    uint64_t ops = 0;
    for (const SiteTotals& totals : phase.sites)
        ops += evidence.catalog.sites[totals.site].line == Line::op ? totals.count : 0;
    const double room = room_below_limit(phase);
    if (wanted < 2 * threads || !runs_on_cpu(phase) || (room < 1.3 && room > 0.9) ||
        ratio(phase.workers.op_ns, static_cast<int64_t>(ops)) < shortest_shared_op_ns) {
        return std::nullopt;
    }
    const double most = room > 1 ? std::min(wanted / threads, 1.2 * room) : wanted / threads;
    const double least = std::pow(most, 0.25);
    const Range range{room > 1 ? std::clamp(surely_reached_share * room, 1.0, least) : least, 1.1 * most};
    Finding finding = evidence.quicker(FindingKind::too_few_threads, static_cast<double>(phase.workers.op_ns),
                                       std::pow(most, 0.75), range);
    finding.has = threads;
    finding.wants = wanted;
    finding.change = change_threads(evidence, wanted);
    // Without the limit, nothing says that the memory can feed more threads.
    finding.worth_trying = range.low <= 1 || (!phase.limit && evidence.phase == Phase::decode);
    if (finding.worth_trying) finding.range = Range{1, finding.range.value_or(range).high};
    return finding;
}

std::optional<Finding> contention(const Evidence& evidence, double threads, bool has_too_many) {
    const PhaseReport& phase = evidence.report;
    const CpuUse& use = phase.cpu_use;
    // With too many threads they take each other's CPUs, and use up the quota.
    const double throttled = has_too_many ? 0 : use.throttled;
    const double taken = std::min(use.waiting, use.others + use.stolen + throttled);
    const double lost = share_without_cpu(phase) * (use.waiting > 0 && has_too_many ? taken / use.waiting : 1);
    if (lost < least_lost || taken < least_lost * (has_too_many ? use.allowed : 1)) return std::nullopt;

    const double likely = 1 / (1 - std::min(lost, 0.98));
    const auto ns = static_cast<double>(prorated(phase.wall_ns + phase.between_ns, phase.timed_wall_ns, phase.wall_ns));
    // Workers that sleep at a barrier, and caches that go cold, lose time that no run queue shows.
    const Range range{std::sqrt(likely), (threads > 1 ? 2 : 1.3) * likely};
    Finding finding = evidence.quicker(FindingKind::cpu_contention, ns, likely, range);
    finding.line = phase.lines[Line::op] != 0 ? Line::op : Line::host;
    finding.has = lost;
    const auto neighbour = evidence.summary.facts.find(neighbour_fact);
    if (throttled > std::max(use.others, use.stolen)) {
        finding.subject = "the CPU quota";
    } else if (use.stolen > use.others) {
        finding.subject = "the hypervisor";
    } else if (neighbour != evidence.summary.facts.end()) {
        finding.subject = neighbour->second;
    }
    finding.wants = std::clamp(std::floor(std::min(use.usable(), use.running + 0.3)), 1.0, std::max(threads - 1, 1.0));
    if (finding.wants < threads && runs_on_cpu(phase) && !has_too_many) {
        finding.change = change_threads(evidence, finding.wants);
        finding.worth_trying = finding.change.has_value();
    }
    return finding;
}

}  // namespace

double share_without_cpu(const PhaseReport& phase) {
    if (phase.cpu_use.ns <= 0) return 0;
    const double in_ops = ratio(phase.workers.cpu_ns, phase.timed_wall_ns) * ratio(phase.wall_ns, phase.elapsed_ns());
    return std::min(std::max(in_ops, phase.cpu_use.waiting / phase.cpu_use.threads), 1.0);
}

void check_machine(const Evidence& evidence, Verdict& verdict) {
    const CpuUse& use = evidence.report.cpu_use;
    if (use.ns <= 0 || use.allowed <= 0) return;
    const auto add = [&](FindingKind kind, std::optional<Finding> finding) {
        verdict.checked.push_back(kind);
        if (finding) verdict.findings.push_back(std::move(*finding));
        return finding.has_value();
    };
    const double threads = std::round(use.threads);
    // Threads that are only counted may be many short-lived ones, so they must be seen to wait as well.
    const bool is_stated = stated_threads(evidence.lane, true).has_value();
    const bool may_be_many = is_stated || share_without_cpu(evidence.report) >= least_lost;
    const bool has_too_many =
        add(FindingKind::too_many_threads, may_be_many ? too_many_threads(evidence, threads) : std::nullopt);
    const bool is_contended = add(FindingKind::cpu_contention, contention(evidence, threads, has_too_many));
    if (is_stated && evidence.engine != EngineKind::instrumented) {
        add(FindingKind::too_few_threads, is_contended ? std::nullopt : too_few_threads(evidence, threads));
    }
}

}  // namespace ptk
