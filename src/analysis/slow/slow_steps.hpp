// Finds the slow steps of one lane and phase, and says why each was slow. Which steps are slow is known only at the
// end, so it keeps the profiles of a few dozen likely ones, and of as many others to compare them with.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "analysis/slow/profile.hpp"

namespace ptk {

class SlowStepTracker {
public:
    static constexpr size_t most_explained = 48;

    void add(const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger);
    /// `steps` are the records of the steps that were added, or of the latest of them.
    SlowSteps finish(const Catalog& catalog, std::span<const StepRecord* const> steps) const;

private:
    struct Suspect {
        int64_t extra_ns;
        Profile profile;
    };
    /// The latest times of the steps of one size, with like contexts.
    struct Recent {
        std::array<int64_t, 9> wall_ns{};
        uint64_t count = 0;
        int band = 0;  ///< the context band of the latest step

        size_t size() const { return std::min<uint64_t>(count, wall_ns.size()); }
        void add(int64_t ns) { wall_ns[count++ % wall_ns.size()] = ns; }
    };
    /// Every stride-th step.
    struct Sample {
        std::vector<Profile> profiles;
        uint64_t seen = 0;
        uint64_t stride = 1;
    };

    /// Adds the step to the recent ones, and returns those to measure it by.
    Recent remember(const StepRecord& record);
    int64_t extra_so_far(const StepRecord& record);
    const Profile* profile_at(uint64_t index) const;
    std::string subject_of(const Catalog& catalog, const Trend& trend) const;

    std::map<uint64_t, Recent> recent_;
    /// By size and band: histories set aside when the context jumped, to be resumed if it comes back.
    std::map<std::pair<uint64_t, int>, Recent> interrupted_;
    std::vector<Suspect> suspects_;  ///< a heap, with the least on top
    std::array<Sample, 2> samples_;  ///< of the timed steps, and of the others
};

}  // namespace ptk
