#include "analysis/slow/slow_steps.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "analysis/slow/cause.hpp"
#include "analysis/slow/rhythm.hpp"
#include "analysis/slow/tally.hpp"
#include "analysis/slow/trend.hpp"

namespace ptk {
namespace {

constexpr size_t most_sampled = 24;
constexpr size_t most_sizes = 4096;
constexpr size_t compared = 5;

/// The few profiles that are nearest to `step`, in input tokens first and then in time. If any have its tokens and a
/// similar context, only those are chosen.
std::vector<const Profile*> nearest(std::vector<const Profile*> profiles, const StepRecord& step) {
    const auto unlike = [&](const Profile* each) {
        return each->record.input_tokens != step.input_tokens || !have_like_contexts(each->record, step);
    };
    if (!std::ranges::all_of(profiles, unlike)) std::erase_if(profiles, unlike);
    const auto apart = [](uint64_t a, uint64_t b) { return std::max(a, b) - std::min(a, b); };
    std::ranges::stable_sort(profiles, {}, [&](const Profile* each) {
        return std::pair{apart(each->record.input_tokens, step.input_tokens), apart(each->record.index, step.index)};
    });
    profiles.resize(std::min(profiles.size(), compared));
    return profiles;
}

}  // namespace

SlowStepTracker::Recent SlowStepTracker::remember(const StepRecord& record) {
    if (recent_.size() == most_sizes) recent_.clear();
    if (interrupted_.size() == most_sizes) interrupted_.clear();
    const uint64_t size = size_of(record);
    const int band = band_of(record);
    Recent& recent = recent_[size];
    Recent before = recent;
    if (recent.count != 0 && std::abs(recent.band - band) > 1) {
        interrupted_[{size, recent.band}] = recent;
        const auto alike = interrupted_.lower_bound({size, band - 1});
        const bool resumes = alike != interrupted_.end() && alike->first <= std::pair{size, band + 1};
        recent = resumes ? alike->second : Recent{};
        if (resumes) before = recent;
    }
    recent.add(record.window.wall_ns());
    recent.band = band;
    return before;
}

int64_t SlowStepTracker::extra_so_far(const StepRecord& record) {
    Recent before = remember(record);
    const auto known = std::span{before.wall_ns}.first(before.size());
    // The first steps of a phase are often its slowest, and have nothing before them to be measured by.
    if (known.size() < compared && interrupted_.empty() && recent_.size() <= 2) return record.window.wall_ns();
    const int64_t typical_ns = middle_of(known);
    const int64_t extra_ns = record.window.wall_ns() - typical_ns;
    return known.empty() || extra_ns < typical_ns / 8 ? 0 : extra_ns;
}

void SlowStepTracker::add(const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger) {
    if (record.incomplete) return;
    Sample& sample = samples_[record.sampled_out];
    if (sample.seen++ % sample.stride == 0) {
        sample.profiles.push_back(profile_of(catalog, step, record, ledger));
        if (sample.profiles.size() == most_sampled) {
            for (size_t i = 1; i < most_sampled / 2; ++i) sample.profiles[i] = std::move(sample.profiles[2 * i]);
            sample.profiles.resize(most_sampled / 2);
            sample.stride *= 2;
        }
    }

    const int64_t extra_ns = extra_so_far(record);
    const bool full = suspects_.size() == most_explained;
    if (extra_ns <= (full ? suspects_.front().extra_ns : 0)) return;
    if (full) {
        std::ranges::pop_heap(suspects_, std::greater{}, &Suspect::extra_ns);
        suspects_.pop_back();
    }
    suspects_.push_back({extra_ns, profile_of(catalog, step, record, ledger)});
    std::ranges::push_heap(suspects_, std::greater{}, &Suspect::extra_ns);
}

const Profile* SlowStepTracker::profile_at(uint64_t index) const {
    for (const Suspect& suspect : suspects_) {
        if (suspect.profile.record.index == index) return &suspect.profile;
    }
    for (const Sample& sample : samples_) {
        for (const Profile& profile : sample.profiles) {
            if (profile.record.index == index) return &profile;
        }
    }
    return nullptr;
}

/// Names what grows with the context. It compares the median step of those with the longest contexts to the steps with
/// the shortest.
std::string SlowStepTracker::subject_of(const Catalog& catalog, const Trend& trend) const {
    std::vector<const Profile*> early;
    std::vector<const Profile*> late;
    const uint64_t third = (trend.last_context - trend.first_context) / 3;
    for (const Profile& profile : samples_[0].profiles) {
        if (profile.record.context <= trend.first_context + third) early.push_back(&profile);
        if (profile.record.context >= trend.last_context - third) late.push_back(&profile);
    }
    if (early.empty() || late.empty()) return "";
    const auto middling = [](std::vector<const Profile*>& profiles) {
        std::ranges::stable_sort(profiles, {}, [](const Profile* each) { return each->record.window.wall_ns(); });
        return profiles[(profiles.size() - 1) / 2];
    };
    const Profile& later = *middling(late);
    const int64_t growth_ns = later.record.window.wall_ns() - middling(early)->record.window.wall_ns();
    return culprit_of(catalog, extra_by_site(later, early), growth_ns).name;
}

SlowSteps SlowStepTracker::finish(const Catalog& catalog, std::span<const StepRecord* const> steps) const {
    SlowSteps slow{.trend = find_trend(steps)};
    if (slow.trend) slow.trend->subject = subject_of(catalog, *slow.trend);
    const std::vector<Outlier> outliers = find_outliers(steps);
    std::set<uint64_t> indices;
    for (const Outlier& outlier : outliers) indices.insert(outlier.step->index);
    std::array<std::vector<const Profile*>, 2> ordinary;
    for (size_t i = 0; i < samples_.size(); ++i) {
        for (const Profile& profile : samples_[i].profiles) {
            if (!indices.contains(profile.record.index)) ordinary[i].push_back(&profile);
        }
    }

    const std::set<uint64_t> periodic = find_periodic(steps, outliers);
    SlowTally tally;
    for (const Outlier& outlier : outliers) {
        const StepRecord& step = *outlier.step;
        tally.add_slow(outlier, slow);
        const Profile* profile = profile_at(step.index);
        if (profile == nullptr || slow.slowest.size() == most_explained) continue;
        Explanation explanation = explain(catalog, outlier, *profile, nearest(ordinary[step.sampled_out], step),
                                          periodic.contains(step.index));
        tally.add_explained(outlier, explanation);
        slow.slowest.push_back(std::move(explanation.step));
    }
    tally.extrapolate(catalog, slow);
    return slow;
}

}  // namespace ptk
