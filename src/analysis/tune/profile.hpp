// What tuning keeps of one run, and what such a run would take for the user's own mix of work.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/report/report.hpp"

namespace ptk {

/// The parts of the time that are no plain line of the ledger.
inline constexpr const char* attention_part = "op: attention";
inline constexpr const char* products_part = "op: matrix products";
inline constexpr const char* other_ops_part = "op: other ops";
inline constexpr const char* cpu_wait_part = "op: waiting for a CPU";
inline constexpr const char* worker_wait_part = "op: waiting for each other";

struct PhaseTime {
    double tokens = 0;
    double ns = 0;
    /// They add up to about `ns`.
    std::map<std::string, double> parts;
};

/// What the clients of a server saw.
struct Served {
    /// While any request was open.
    double ns = 0;
    double output_tokens = 0;
    double worst_wait_ns = 0;
    unsigned most_open = 0;
};

struct RunProfile {
    /// Over the main lanes. Steps of no phase, such as the warm-up, are left out.
    std::array<PhaseTime, phase_count> phases;
    /// The time since the first of some points that every run of one command passes in the same order.
    std::vector<double> progress_ns;
    /// In tokens.
    uint32_t largest_step = 0;
    double foreign_cpus = 0;
    CpuUse cpu_use;
    Lane lane;
    /// Causes first, and then by the time that they cost.
    std::vector<Finding> findings;
    std::optional<Served> served;
    /// What it generated, as words or a server's token ids. One list for each request.
    std::vector<std::vector<std::string>> output;
    /// Whether its times were scaled from a part of the run.
    bool is_scaled = false;

    const PhaseTime& of(Phase phase) const { return phases[index_of(phase)]; }
};

/// Takes RunProfile::progress_ns. A long prompt is one step, which a run that is cut short never ends, so the points
/// lie among the ops as well as at the ends of steps.
class ProgressTracker : public Sink {
public:
    void on_step(const Catalog& catalog, const Step& step) override;
    void on_unattributed(const Catalog& catalog, const EventSet& events) override;
    void on_summary(const Catalog&, const Summary&) override {}

    std::vector<double> points_ns() const;

private:
    uint64_t ops_ = 0;
    std::vector<int64_t> times_ns_;
};

RunProfile profile_of(const Report& report, const ProgressTracker& progress);

/// For as many tokens of each phase as `mix` had, since a run with other rounding may stop at another token.
double time_for(const RunProfile& run, const RunProfile& mix);
std::map<std::string, double> parts_for(const RunProfile& run, const RunProfile& mix);

/// `whole`, as much slower or faster as `begun`, the same command cut short, was up to there. Nothing if it had not
/// begun.
std::optional<RunProfile> scaled_to(const RunProfile& whole, const RunProfile& begun);

}  // namespace ptk
