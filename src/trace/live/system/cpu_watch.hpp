// Reads what the system says of an engine's CPUs at each poll, and puts that into its steps as the marks cpu_use,
// cpu_taken and cpu_limits. So the figures are averages over up to half a second.
#pragma once

#include <deque>
#include <optional>

#include "trace/live/system/cpu_totals.hpp"
#include "trace/live/system/neighbours.hpp"
#include "trace/model.hpp"

namespace ptk {

class CpuWatch : public Sink {
public:
    /// With a `pid` of 0, it only passes steps on.
    CpuWatch(pid_t pid, Sink& next) : pid_(pid), next_(next) {}

    /// `busy_ns` is the time that the process has spent in steps so far.
    void sample(int64_t now_ns, int64_t busy_ns);
    /// Call it once the process has ended.
    void finish();
    void add_facts(Summary& summary) const;

    void on_step(const Catalog& catalog, const Step& step) override;
    void on_unattributed(const Catalog& catalog, const EventSet& events) override {
        next_.on_unattributed(catalog, events);
    }
    void on_summary(const Catalog& catalog, const Summary& summary) override { next_.on_summary(catalog, summary); }

private:
    struct Reading {
        int64_t at_ns;
        int64_t busy_ns;
        CpuTotals totals;
    };
    struct Stretch {
        int64_t end_ns;
        /// The share of it that the process spent in steps. The rest, such as loading, blurs the figures.
        double busy_share;
        std::array<Mark, 3> marks;
    };

    Stretch stretch_between(const Reading& before, const Reading& after) const;

    pid_t pid_;
    Sink& next_;
    CpuLimits limits_;
    int64_t first_ns_ = no_time;
    int64_t limits_read_ns_ = no_time;
    std::optional<Reading> last_;
    std::deque<Stretch> stretches_;
    int64_t marked_until_ns_ = no_time;
    Step marked_;
    Neighbours neighbours_{pid_};
};

}  // namespace ptk
