// Totals over stretches of neighbouring steps, from which the noise within one run is judged.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "analysis/report/report.hpp"

namespace ptk {

struct Batch {
    uint64_t steps = 0;
    uint64_t tokens = 0;
    int64_t wall_ns = 0;
    int64_t between_ns = 0;
    /// By index in Catalog::counts.
    std::map<uint32_t, uint64_t> counts;

    uint64_t timed_steps = 0;
    LineTimes lines{};
    /// By site and track.
    std::map<std::pair<uint32_t, uint32_t>, int64_t> site_ns;

    Batch& operator+=(const Batch& other);
};

/// Cuts each phase of each lane into batches of equal length in one pass, by merging neighbours as they grow many.
class StepBatches {
public:
    static constexpr size_t most_batches = 32;

    void add(const Step& step, const StepRecord& record, const Ledger& ledger);
    /// In order. The last may be short. Incomplete steps at the end, where the input stopped, have only part of their
    /// time and counts: they are left out, unless they are most of the phase.
    std::vector<Batch> of(uint32_t lane, Phase phase) const;

private:
    struct Cut {
        std::vector<Batch> whole;
        uint64_t length = 1;
        Batch open;
        SiteTable open_sites;
        uint64_t steps = 0;
        std::vector<Batch> held;  ///< the incomplete steps since the last complete one

        void add(const Batch& step);
        void add_held();
        Batch open_batch() const;
    };

    std::map<std::pair<uint32_t, Phase>, Cut> cuts_;
};

}  // namespace ptk
