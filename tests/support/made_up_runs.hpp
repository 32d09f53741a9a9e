// Building whole runs by hand, as steps that are a list of stretches, and analysing them.
#pragma once

#include <functional>
#include <vector>

#include "analysis/report/analyzer.hpp"
#include "support/made_up_events.hpp"

namespace ptk::made_up {

inline constexpr int64_t ms = 1'000'000;

class Run {
public:
    Catalog names = catalog();
    std::vector<Step> steps;
    Summary summary;

    uint32_t site(const Site& wanted) {
        const auto found = std::find(names.sites.begin(), names.sites.end(), wanted);
        if (found != names.sites.end()) return static_cast<uint32_t>(found - names.sites.begin());
        names.sites.push_back(wanted);
        return static_cast<uint32_t>(names.sites.size() - 1);
    }

    /// Adds `count` steps, back to back. `fill` gets each one's number among them, and calls spend().
    void repeat(int count, const std::function<void(int)>& fill, Phase phase = Phase::decode) {
        for (int i = 0; i < count; ++i) {
            steps.push_back(step(now(), now(), phase));
            fill(i);
        }
    }

    int64_t now() const { return steps.empty() ? 0 : steps.back().end_ns; }

    /// Lengthens the last step by a span.
    void spend(const Site& where, int64_t ns, const Shape& shape = {}) {
        Step& last = steps.back();
        last.events.push_back({now(), now() + ns, site(where), main_thread, static_cast<uint32_t>(last.shapes.size())});
        last.shapes.push_back(shape);
        last.end_ns += ns;
    }
    void spend(Line line, int64_t ns) { spend(names.sites[index_of(line)], ns); }

    /// Lengthens it by a kernel, which starts `gap_ns` after it was submitted.
    void launch(int64_t gap_ns, int64_t ns) {
        add(steps.back(), Line::op, first_queue, now() + gap_ns, now() + gap_ns + ns, now());
        steps.back().end_ns += gap_ns + ns;
    }

    void count(std::string_view name, uint64_t value) {
        const auto index = std::find(names.counts.begin(), names.counts.end(), name) - names.counts.begin();
        steps.back().counts.push_back({static_cast<uint32_t>(index), value});
    }

    void usage(int64_t off_cpu_ns, int64_t preemptions, int64_t sleeps, int64_t storage_bytes = 0) {
        steps.back().marks.push_back(
            {now(), MarkKind::usage, no_index, {off_cpu_ns, preemptions | sleeps << 32, storage_bytes}});
    }

    Report report(const AnalysisOptions& options = {}) const {
        Analyzer analyzer{options};
        for (const Step& each : steps) analyzer.on_step(names, each);
        analyzer.on_summary(names, summary);
        return analyzer.finish();
    }
    PhaseReport decode() const { return report().lanes.at(0).phases[index_of(Phase::decode)]; }
};

}  // namespace ptk::made_up
