#include "analysis/slow/profile.hpp"

#include <algorithm>
#include <map>
#include <string_view>

namespace ptk {
namespace {

/// Sites are asked for in order, so `rest` only shrinks.
int64_t take_time(std::span<const SiteTime>& rest, uint32_t site) {
    while (!rest.empty() && rest.front().site < site) rest = rest.subspan(1);
    return !rest.empty() && rest.front().site == site ? rest.front().ns : 0;
}

template <class Key>
std::pair<Key, int64_t> largest(const std::map<Key, int64_t>& times) {
    return *std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
}

}  // namespace

Profile profile_of(const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger) {
    Profile profile{record, usage_of(step)};
    std::vector<SiteTime> times;
    times.reserve(step.events.size());
    int64_t longest_wait_ns = 0;
    for (size_t i = 0; i < step.events.size(); ++i) {
        const Event& event = step.events[i];
        const int64_t ns = ledger.shares[i];
        times.push_back({event.site, ns});
        const Line line = catalog.sites[event.site].line;
        if (line == Line::op && !catalog.tracks[event.track].is_device()) profile.cpu_op_ns += ns;
        if (line != Line::read || ns <= longest_wait_ns) continue;
        longest_wait_ns = ns;
        profile.wait_site = event.site;
        profile.wait_item = event.detail != no_index ? step.details[event.detail].item : -1;
    }
    std::ranges::stable_sort(times, {}, &SiteTime::site);
    for (const SiteTime& time : times) {
        if (profile.sites.empty() || profile.sites.back().site != time.site) profile.sites.push_back({time.site});
        profile.sites.back().ns += time.ns;
    }
    return profile;
}

std::vector<SiteTime> extra_by_site(const Profile& profile, std::span<const Profile* const> typical) {
    std::vector<SiteTime> extras = profile.sites;
    std::vector<std::span<const SiteTime>> rests;
    for (const Profile* each : typical) rests.emplace_back(each->sites);
    std::vector<int64_t> times(typical.size());
    for (SiteTime& extra : extras) {
        for (size_t i = 0; i < rests.size(); ++i) times[i] = take_time(rests[i], extra.site);
        extra.ns -= middle_of(times);
    }
    return extras;
}

Culprit culprit_of(const Catalog& catalog, std::span<const SiteTime> extras, int64_t extra_ns) {
    if (extras.empty() || extra_ns <= 0) return {};
    const auto is_most = [extra_ns](int64_t ns) { return ns >= extra_ns - ns; };
    const SiteTime& top = *std::ranges::max_element(extras, {}, &SiteTime::ns);
    if (is_most(top.ns)) {
        const Site& site = catalog.sites[top.site];
        const bool has_weight = site.line == Line::op && !site.weight.empty();
        return {has_weight ? site.name + ' ' + site.weight : site.name, top.ns, true, site.layer};
    }
    std::map<std::string_view, int64_t> names;
    std::map<int32_t, int64_t> layers;
    for (const SiteTime& extra : extras) {
        names[catalog.sites[extra.site].name] += extra.ns;
        layers[catalog.sites[extra.site].layer] += extra.ns;
    }
    Culprit culprit;
    if (const auto [name, ns] = largest(names); is_most(ns)) culprit = {std::string{name}, ns};
    if (const auto [layer, ns] = largest(layers); is_most(ns)) culprit.layer = layer;
    return culprit;
}

}  // namespace ptk
