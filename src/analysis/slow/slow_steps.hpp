// Finds the slow steps of one lane and phase, and says why each was slow. Which steps are slow is known only at the
// end, so it keeps the profiles of a few dozen likely ones, and of as many others to compare them with.
#pragma once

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
    /// The latest times of the steps of one size.
    struct Recent {
        std::array<int64_t, 9> wall_ns{};
        uint64_t count = 0;
    };
    /// Every stride-th step.
    struct Sample {
        std::vector<Profile> profiles;
        uint64_t seen = 0;
        uint64_t stride = 1;
    };

    int64_t extra_so_far(const StepRecord& record);
    const Profile* profile_at(uint64_t index) const;
    std::string subject_of(const Catalog& catalog, const Trend& trend) const;

    std::map<uint64_t, Recent> recent_;
    std::vector<Suspect> suspects_;  ///< a heap, with the least on top
    std::array<Sample, 2> samples_;  ///< of the timed steps, and of the others
};

}  // namespace ptk
