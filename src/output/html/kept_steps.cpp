#include "output/html/kept_steps.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "output/html/columns.hpp"

namespace ptk {
namespace {

constexpr size_t most_events_held = 600'000;
constexpr size_t most_events_of_a_step = 20'000;
constexpr size_t neighbours = 9;
/// 2^32 over the golden ratio. However many of its multiples are taken from the top, they are evenly spaced.
constexpr uint32_t golden_step = 0x9e3779b9;

std::shared_ptr<const KeptStep> copy_of(const Step& step, const StepRecord& record) {
    auto kept = std::make_shared<KeptStep>();
    kept->record = record;
    std::vector<size_t> chosen(step.events.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    if (chosen.size() > most_events_of_a_step) {
        const auto length = [&](size_t i) { return step.events[i].end_ns - step.events[i].begin_ns; };
        std::stable_sort(chosen.begin(), chosen.end(), [&](size_t a, size_t b) { return length(a) > length(b); });
        chosen.resize(most_events_of_a_step);
        std::sort(chosen.begin(), chosen.end());
    }
    kept->events_left_out = step.events.size() - chosen.size();
    EventSet& set = kept->events;
    set.events.reserve(chosen.size());
    for (const size_t i : chosen) {
        Event& event = set.events.emplace_back(step.events[i]);
        if (event.shape != no_index) {
            set.shapes.push_back(step.shapes[event.shape]);
            event.shape = static_cast<uint32_t>(set.shapes.size() - 1);
        }
        if (event.detail != no_index) {
            set.details.push_back(step.details[event.detail]);
            event.detail = static_cast<uint32_t>(set.details.size() - 1);
        }
    }
    return kept;
}

}  // namespace

int64_t KeptPhase::excess_of(const StepRecord& record) {
    std::vector<int64_t> recent(recent_ns_.begin(), recent_ns_.end());
    recent_ns_.push_back(record.window.wall_ns());
    if (recent_ns_.size() > neighbours) recent_ns_.pop_front();
    return record.window.wall_ns() - quantiles_of(std::move(recent)).p50;
}

void KeptPhase::add(const Catalog& catalog, const Step& step, const StepRecord& record, size_t room) {
    const size_t fit = room / std::clamp<size_t>(step.events.size(), 1, most_events_of_a_step);
    std::shared_ptr<const KeptStep> kept;
    const auto offer = [&](Best& best, int64_t score, size_t most) {
        if (best.size() >= most && score <= best.begin()->first) return;
        if (!kept) kept = copy_of(step, record);
        best.emplace(score, kept);
        while (best.size() > most) best.erase(best.begin());
    };
    if (step.timed()) offer(sample_, uint32_t{~(timed_steps_++ * golden_step)}, std::clamp<size_t>(fit / 2, 5, 1000));
    offer(longest_, record.window.wall_ns(), std::clamp<size_t>(fit / 8, 1, 16));
    offer(spikes_, excess_of(record), std::clamp<size_t>(fit / 4, 2, 64));

    for (const Event& event : step.events) {
        if ((event.flags & Event::in_flight) == 0 || catalog.sites[event.site].line != Line::read) continue;
        // The middle of one of 256 buckets to an octave.
        const int64_t code = rounded_code(event.end_ns - event.begin_ns);
        ++read_times_[code < 1024 ? code : code / 4 * 4 + 2];
    }
}

const KeptStep* KeptPhase::typical(int64_t median_ns) const {
    const auto distance = [median_ns](const auto& entry) {
        return std::abs(entry.second->record.window.wall_ns() - median_ns);
    };
    const auto nearest = std::min_element(sample_.begin(), sample_.end(),
                                          [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
    return nearest != sample_.end() ? nearest->second.get() : nullptr;
}

std::vector<const KeptStep*> KeptPhase::by_priority(const PhaseReport& report) const {
    std::vector<const KeptStep*> ordered;
    std::set<const KeptStep*> taken{nullptr};
    const auto take = [&](const KeptStep* step) {
        if (taken.insert(step).second) ordered.push_back(step);
    };
    take(typical(report.step_ns.p50));
    take(longest_.rbegin()->second.get());
    for (const SlowStep& slow : report.slow.slowest) {
        for (const Best* best : {&spikes_, &longest_}) {
            for (const auto& entry : *best) {
                if (entry.second->record.index == slow.index) take(entry.second.get());
            }
        }
    }
    for (const Best* best : {&longest_, &sample_, &spikes_}) {
        for (auto entry = best->rbegin(); entry != best->rend(); ++entry) take(entry->second.get());
    }
    return ordered;
}

void KeptSteps::add(const Catalog& catalog, const Step& step, const StepRecord& record) {
    KeptPhase& phase = phases_[{step.lane, step.phase}];
    phase.add(catalog, step, record, most_events_held / phases_.size());
}

}  // namespace ptk
