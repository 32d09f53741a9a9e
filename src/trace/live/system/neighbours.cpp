#include "trace/live/system/neighbours.hpp"

#include <unistd.h>

#include <algorithm>

#include "trace/live/system/cpu_totals.hpp"

namespace ptk {
namespace {

constexpr int64_t window_ns = 2'000'000'000;
constexpr size_t most_names = 256;
/// Of all other work, for a process to be named.
constexpr double least_blamed_share = 0.4;
/// A process's time moves in ticks of 10 ms, so a few of them prove nothing.
constexpr double least_blamed_ns = 50e6;

/// How much of a process's work is likely to have been on these CPUs.
double share_on(const platform::CpuSet& cpus, const ProcessState& process) {
    if (process.last_cpu) return *process.last_cpu < cpus.size() && cpus[*process.last_cpu] ? 1 : 0;
    const platform::CpuSet own = cpus_allowed_to(process.pid);
    return own.any() ? static_cast<double>((own & cpus).count()) / static_cast<double>(own.count()) : 0;
}

}  // namespace

void Neighbours::note(int64_t now_ns, const Load& load) {
    const bool is_first = !noted_ns_;
    load_ = load;
    advance(now_ns);
    if (window_ && now_ns - window_->begin_ns < window_ns) return;
    const bool tallies = window_ && window_->was_contended;
    const bool opens = is_first || load.is_contended;
    const std::vector<ProcessState> processes = tallies || opens ? list_() : std::vector<ProcessState>{};
    if (tallies) tally_window(processes);
    window_.reset();
    if (opens) open_window(now_ns, processes);
}

void Neighbours::finish(int64_t now_ns) {
    advance(now_ns);
    if (window_ && window_->was_contended) tally_window(list_());
    window_.reset();
}

std::optional<std::string> Neighbours::culprit() const {
    const auto most = std::ranges::max_element(taken_ns_, {}, [](const auto& entry) { return entry.second; });
    const double least_ns = std::max(least_blamed_share * others_ns_, least_blamed_ns);
    return most != taken_ns_.end() && most->second >= least_ns ? std::optional{most->first} : std::nullopt;
}

void Neighbours::advance(int64_t now_ns) {
    if (window_) {
        window_->others_ns += load_.others * static_cast<double>(now_ns - *noted_ns_);
        window_->was_contended |= load_.is_contended;
    }
    noted_ns_ = now_ns;
}

void Neighbours::open_window(int64_t now_ns, const std::vector<ProcessState>& processes) {
    window_ = Window{.begin_ns = now_ns};
    for (const ProcessState& process : processes) window_->ran_before_ns[process.pid] = process.cpu_ns;
}

void Neighbours::tally_window(const std::vector<ProcessState>& processes) {
    others_ns_ += window_->others_ns;
    for (const ProcessState& process : processes) {
        const int64_t ran_ns = process.cpu_ns - window_->ran_before_ns[process.pid];
        if (process.pid == engine_ || process.pid == getpid() || ran_ns <= 0) continue;
        const double taken_ns = static_cast<double>(ran_ns) * share_on(load_.cpus, process);
        if (taken_ns == 0) continue;
        if (taken_ns_.size() < most_names || taken_ns_.contains(process.name)) taken_ns_[process.name] += taken_ns;
    }
}

}  // namespace ptk
