#include "analysis/slow/cause.hpp"

#include <algorithm>
#include <set>
#include <string_view>

namespace ptk {
namespace {

template <class Measure>
int64_t extra_of(const Profile& profile, std::span<const Profile* const> typical, Measure measure) {
    std::vector<int64_t> values;
    for (const Profile* each : typical) values.push_back(measure(*each));
    return measure(profile) - middle_of(values);
}

/// Time off the CPU, beyond what waiting for a device, a peer or a read accounts for.
int64_t unexplained_off_cpu_ns(const Outlier& outlier, const Profile& profile,
                               std::span<const Profile* const> typical) {
    const auto off_cpu_ns = [](const Profile& each) { return each.usage.value_or(Usage{}).off_cpu_ns; };
    const auto cpu_op_ns = [](const Profile& each) { return each.cpu_op_ns; };
    const LineTimes& extra = outlier.extra_lines;
    const int64_t waited_ns = extra[Line::op] - extra_of(profile, typical, cpu_op_ns) + extra[Line::comm] +
                              extra[Line::read] + extra[Line::gap] + extra[Line::sync];
    return extra_of(profile, typical, off_cpu_ns) - std::max<int64_t>(outlier.step->timed() ? waited_ns : 0, 0);
}

SlowCause cause_of(const SlowStep& slow, const Profile& profile, std::span<const Profile* const> typical) {
    const bool timed = profile.record.timed();
    const SlowCause plain = timed ? SlowCause::line : SlowCause::untimed;
    if (!profile.usage || (timed && slow.line == Line::read)) return plain;
    const int64_t extra_bytes = extra_of(profile, typical, [](const Profile& each) {
        return static_cast<int64_t>(each.usage.value_or(Usage{}).storage_bytes);
    });
    // Page faults on mapped weights lengthen CPU ops. An engine that reports its reads waits on the read line instead.
    const bool could_page = !timed || (slow.line == Line::op && profile.cpu_op_ns != 0);
    if (could_page && extra_bytes > 0 && longest_paging_ns(static_cast<uint64_t>(extra_bytes)) >= slow.extra_ns()) {
        return SlowCause::storage;
    }
    if (slow.off_cpu_extra_ns < slow.extra_ns() / 2) return plain;
    // A thread that lost time without a switch of either kind had its core taken by a hypervisor.
    const int64_t extra_sleeps =
        extra_of(profile, typical, [](const Profile& each) { return int64_t{each.usage.value_or(Usage{}).sleeps}; });
    const int64_t extra_preemptions = extra_of(
        profile, typical, [](const Profile& each) { return int64_t{each.usage.value_or(Usage{}).preemptions}; });
    // A few preemptions cannot explain a long absence, but one of the usual sleeps can.
    constexpr int64_t longest_preemption_ns = 500'000'000;
    const int64_t too_few = slow.off_cpu_extra_ns / longest_preemption_ns;
    const bool has_slept = extra_sleeps > 0 || (profile.usage->sleeps > 0 && too_few > 0);
    if (has_slept && extra_preemptions <= too_few) return timed ? SlowCause::blocked : plain;
    return timed || profile.usage->sleeps == 0 ? SlowCause::descheduled : plain;
}

/// Whether most of the line's growth is in ops or spans that the typical steps do not have at all.
bool is_unusual(const Catalog& catalog, const SlowStep& slow, std::span<const SiteTime> extras,
                std::span<const Profile* const> typical) {
    std::set<std::string_view> usual;
    for (const Profile* each : typical) {
        for (const SiteTime& time : each->sites) usual.insert(catalog.sites[time.site].name);
    }
    int64_t unusual_ns = 0;
    for (const SiteTime& extra : extras) unusual_ns += usual.contains(catalog.sites[extra.site].name) ? 0 : extra.ns;
    return !typical.empty() && unusual_ns > slow.line_extra_ns / 2;
}

/// The sites that grew, with no more on a line than the line grew.
std::vector<SiteTime> within_lines(const Catalog& catalog, std::vector<SiteTime> extras, const LineTimes& lines) {
    const auto line_of = [&](const SiteTime& extra) { return catalog.sites[extra.site].line; };
    std::erase_if(extras, [&](const SiteTime& extra) { return extra.ns <= 0 || lines[line_of(extra)] <= 0; });
    LineTimes sums{};
    for (const SiteTime& extra : extras) sums[line_of(extra)] += extra.ns;
    for (SiteTime& extra : extras) {
        const Line line = line_of(extra);
        if (sums[line] > lines[line]) extra.ns = prorated(extra.ns, lines[line], sums[line]);
    }
    return extras;
}

}  // namespace

Explanation explain(const Catalog& catalog, const Outlier& outlier, const Profile& profile,
                    std::span<const Profile* const> typical, bool periodic) {
    SlowStep slow{
        .index = profile.record.index, .wall_ns = profile.record.window.wall_ns(), .typical_ns = outlier.typical_ns};
    bool one_site = false;
    bool unusual = false;
    std::vector<SiteTime> grown;
    if (profile.record.timed()) {
        slow.line = outlier.grown_line();
        slow.line_extra_ns = outlier.extra_lines[slow.line];
        std::vector<SiteTime> extras = extra_by_site(profile, typical);
        grown = within_lines(catalog, extras, outlier.extra_lines);
        std::erase_if(extras, [&](const SiteTime& extra) { return catalog.sites[extra.site].line != slow.line; });
        unusual = is_unusual(catalog, slow, extras, typical);
        Culprit culprit = culprit_of(catalog, extras, slow.line_extra_ns);
        slow.subject = std::move(culprit.name);
        slow.subject_extra_ns = culprit.ns;
        slow.layer = culprit.layer;
        one_site = culprit.one_site;
        if (slow.line == Line::read && profile.wait_site != no_index &&
            catalog.sites[profile.wait_site].layer == slow.layer) {
            slow.read_kind = catalog.sites[profile.wait_site].tensor;
            slow.item = profile.wait_item;
        }
    }
    if (profile.usage) {
        slow.off_cpu_extra_ns = std::max<int64_t>(unexplained_off_cpu_ns(outlier, profile, typical), 0);
        slow.storage_bytes = profile.usage->storage_bytes;
    }
    slow.cause = cause_of(slow, profile, typical);
    // When a worker or driver thread is descheduled, some op or wait gets longer, but a different one each time. Such
    // noise does not come every so many steps, and adds no call that other steps lack.
    const bool shows_noise = slow.line == Line::gap || slow.line == Line::sync || (is_work(slow.line) && !one_site);
    const bool could_be_noise = shows_noise && !periodic && !unusual;
    const bool in_program = (slow.cause == SlowCause::line || slow.cause == SlowCause::blocked) && !could_be_noise;
    int64_t in_program_ns = in_program ? slow.line_extra_ns : 0;
    // A periodic stall is the program's own, even if the thread was descheduled too. The program is blamed for the part
    // that the time off the CPU does not explain.
    if (const int64_t left_ns = slow.line_extra_ns - slow.off_cpu_extra_ns;
        periodic && slow.cause == SlowCause::descheduled && left_ns > slow.typical_ns / 4) {
        in_program_ns = left_ns;
    }
    return {std::move(slow), in_program_ns, std::move(grown)};
}

}  // namespace ptk
