#include "trace/live/system/cpu_watch.hpp"

#include <algorithm>
#include <cmath>

#include "core/platform/ticks.hpp"

namespace ptk {
namespace {

constexpr int64_t ms_ns = 1'000'000;
/// The machine's figures move in ticks of 10 ms.
constexpr int64_t shortest_stretch_ns = 40 * ms_ns;
/// An idle engine is read rarely, once it has had time to load its model.
constexpr int64_t idle_stretch_ns = 2000 * ms_ns;
constexpr int64_t loading_ns = 10'000 * ms_ns;
constexpr int64_t limits_last_ns = 2000 * ms_ns;
constexpr size_t most_stretches = 4096;
/// In CPUs, of both the engine's waiting and others' work.
constexpr double least_contention = 0.15;

}  // namespace

CpuWatch::Stretch CpuWatch::stretch_between(const Reading& before, const Reading& after) const {
    const auto change = [&](int64_t CpuTotals::*total) {
        return static_cast<double>(std::max<int64_t>(after.totals.*total - before.totals.*total, 0));
    };
    const auto length_ns = static_cast<double>(after.at_ns - before.at_ns);
    const double busy_ns = std::min(static_cast<double>(after.busy_ns - before.busy_ns), length_ns);
    double ran_ns = 0;
    double queued_ns = 0;
    int64_t busy_threads = 0;
    for (const auto& [tid, now] : after.totals.threads) {
        const auto earlier = before.totals.threads.find(tid);
        const CpuTotals::Thread then = earlier != before.totals.threads.end() ? earlier->second : CpuTotals::Thread{};
        const auto ran = static_cast<double>(std::max<int64_t>(now.ran - then.ran, 0));
        const auto queued = static_cast<double>(std::max<int64_t>(now.queued - then.queued, 0));
        // A thread that only logs, say, waits for the workers to let it run, and holds nothing up.
        if (ran < busy_ns / 50) continue;
        ran_ns += ran;
        queued_ns += queued;
        busy_threads += ran + queued > busy_ns / 4;
    }
    // Some pools start their threads anew for each graph. Those are taken to have waited as much as the others.
    if (const double all_ns = change(&CpuTotals::process_ran); ran_ns > 0 && all_ns > 1.15 * ran_ns + 20 * ms_ns) {
        queued_ns *= all_ns / ran_ns;
        ran_ns = all_ns;
    }
    if (after.totals.process_queued) {
        queued_ns = static_cast<double>(
            std::max<int64_t>(*after.totals.process_queued - before.totals.process_queued.value_or(0), 0));
    }
    const double cpus_ns = std::max(change(&CpuTotals::cpus_busy), ran_ns);
    const double stolen_ns = cpus_ns > 0 ? change(&CpuTotals::cpus_stolen) * ran_ns / cpus_ns : 0;
    const auto allowed = static_cast<int64_t>(limits_.allowed.count());
    // What the process did outside its steps can only be told from the rest where it passes what the CPUs can do.
    const double within_ns = std::max(busy_ns, ran_ns / static_cast<double>(std::max<int64_t>(allowed, 1)));
    const auto rate = [](double ns, double over_ns) { return std::llround(one_cpu * ns / over_ns); };
    const auto mark = [](MarkKind kind, std::array<int64_t, 3> values) { return Mark{0, kind, no_index, values}; };
    return {
        after.at_ns,
        busy_ns / length_ns,
        {mark(MarkKind::cpu_use, {rate(ran_ns, within_ns), rate(queued_ns, within_ns), busy_threads}),
         mark(MarkKind::cpu_taken, {after.totals.has_stolen ? rate(stolen_ns, within_ns) : -1,
                                    rate(change(&CpuTotals::throttled), within_ns), rate(cpus_ns - ran_ns, length_ns)}),
         mark(MarkKind::cpu_limits, {allowed, limits_.cores, rate(limits_.quota, 1)})}};
}

void CpuWatch::sample(int64_t now_ns, int64_t busy_ns) {
    if (pid_ == 0) return;
    if (first_ns_ == no_time) first_ns_ = now_ns;
    const bool has_worked = last_ && busy_ns > last_->busy_ns;
    const bool rests = !has_worked && now_ns - first_ns_ > loading_ns;
    if (last_ && now_ns - last_->at_ns < (rests ? idle_stretch_ns : shortest_stretch_ns)) return;
    if (limits_read_ns_ == no_time || (has_worked && now_ns - limits_read_ns_ > limits_last_ns)) {
        CpuLimits limits = cpu_limits_of(pid_);
        if (limits.allowed.none()) return;
        // Totals over other CPUs or another group cannot be compared.
        if (limits.allowed != limits_.allowed || limits.quota_folder != limits_.quota_folder) last_.reset();
        limits_ = std::move(limits);
        limits_read_ns_ = now_ns;
    }
    std::optional<CpuTotals> totals = cpu_totals_of(pid_, limits_);
    if (!totals) return;
    Reading reading{now_ns, busy_ns, std::move(*totals)};
    Neighbours::Load load{.cpus = limits_.allowed};
    if (last_) {
        const auto others = [](const CpuTotals& each) { return each.cpus_busy - each.process_ran; };
        const int64_t others_ns = std::max<int64_t>(others(reading.totals) - others(last_->totals), 0);
        load.others = static_cast<double>(others_ns) / static_cast<double>(now_ns - last_->at_ns);
    }
    if (last_ && has_worked) {
        if (stretches_.size() == most_stretches) stretches_.pop_front();
        const auto& marks = stretches_.emplace_back(stretch_between(*last_, reading)).marks;
        const auto contention = static_cast<double>(std::min(marks[0].values[1], marks[1].values[2]));
        load.is_contended = contention > least_contention * one_cpu;
    }
    neighbours_.note(now_ns, load);
    last_ = std::move(reading);
}

void CpuWatch::finish() { neighbours_.finish(monotonic_ns()); }

void CpuWatch::add_facts(Summary& summary) const {
    if (const auto culprit = neighbours_.culprit()) summary.facts[neighbour_fact] = *culprit;
}

void CpuWatch::on_step(const Catalog& catalog, const Step& step) {
    const int64_t middle_ns = step.begin_ns + (step.end_ns - step.begin_ns) / 2;
    while (stretches_.size() > 1 && stretches_.front().end_ns < middle_ns) stretches_.pop_front();
    if (stretches_.empty()) return next_.on_step(catalog, step);
    // The stretch in which work began is mostly something else, and the next one says more about these steps.
    const bool takes_next = stretches_.size() > 1 && stretches_[0].busy_share < 0.8 && stretches_[1].busy_share >= 0.8;
    Stretch stretch = stretches_[takes_next];
    if (stretch.end_ns == marked_until_ns_) return next_.on_step(catalog, step);
    marked_until_ns_ = stretch.end_ns;
    marked_ = step;
    for (Mark& mark : stretch.marks) {
        mark.at_ns = step.end_ns;
        marked_.marks.push_back(mark);
    }
    next_.on_step(catalog, marked_);
}

}  // namespace ptk
