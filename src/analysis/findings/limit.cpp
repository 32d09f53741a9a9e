#include "analysis/findings/limit.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace ptk {
namespace {

std::optional<double> number_of(const Summary& summary, const std::string& name) {
    const auto fact = summary.facts.find(name);
    if (fact == summary.facts.end()) return std::nullopt;
    const char* end = fact->second.data() + fact->second.size();
    uint64_t value = 0;
    const auto parsed = std::from_chars(fact->second.data(), end, value);
    if (parsed.ec != std::errc{} || parsed.ptr != end || value == 0) return std::nullopt;
    return static_cast<double>(value);
}

std::string device_prefix() { return std::string{device_bandwidth_fact} + '.'; }

bool names_device(const std::string& fact, const std::string& device) {
    return fact.starts_with(device_prefix()) && device.find(fact.substr(device_prefix().size())) != std::string::npos;
}

bool has_sized_op(const Report& report, const std::string& device) {
    const auto is_one = [&](const SiteTotals& totals) {
        return totals.bytes != 0 && report.catalog.sites[totals.site].line == Line::op &&
               report.catalog.tracks[totals.track].device == device;
    };
    return std::ranges::any_of(report.lanes, [&](const LaneReport& lane) {
        return std::ranges::any_of(lane.phases,
                                   [&](const PhaseReport& phase) { return std::ranges::any_of(phase.sites, is_one); });
    });
}

}  // namespace

std::optional<double> bandwidth_of(const Summary& summary, const std::string& device) {
    if (device == "cpu") return number_of(summary, memory_bandwidth_fact);
    std::string longest = device_bandwidth_fact;
    for (const auto& [name, value] : summary.facts) {
        if (names_device(name, device) && name.size() > longest.size()) longest = name;
    }
    const std::optional<double> given = number_of(summary, longest);
    return given ? given : number_of(summary, std::string{own_bandwidth_fact} + device);
}

void note_unused_bandwidths(Report& report) {
    std::vector<std::string>& notes = report.summary.notes;
    for (const auto& fact : report.summary.facts) {
        const auto is_named = [&](const DeviceReport& device) { return names_device(fact.first, device.name); };
        if (!fact.first.starts_with(device_prefix()) || std::ranges::any_of(report.devices, is_named)) continue;
        notes.push_back("A bandwidth was given for '" + fact.first.substr(device_prefix().size()) +
                        "', but no device has that in its name.");
    }
    if (report.summary.facts.contains(device_bandwidth_fact) && report.devices.empty()) {
        notes.emplace_back(
            "A bandwidth was given for devices, but no op ran on one. For this machine's memory, use "
            "--bandwidth cpu=GB/s.");
    }
    for (const DeviceReport& device : report.devices) {
        const std::optional<double> bandwidth = bandwidth_of(report.summary, device.name);
        const bool is_own = bandwidth == number_of(report.summary, std::string{own_bandwidth_fact} + device.name);
        if (!bandwidth || is_own || has_sized_op(report, device.name)) continue;
        notes.push_back("A bandwidth was given, but the size of the ops on " + device.name + " is not known.");
    }
}

std::optional<Limit> limit_of(const Catalog& catalog, const Summary& summary, const PhaseReport& phase) {
    std::map<uint32_t, Totals> by_track;
    for (const SiteTotals& totals : phase.sites) {
        if (totals.bytes != 0 && catalog.sites[totals.site].line == Line::op) by_track[totals.track] += totals;
    }
    Limit limit;
    double least_ns = 0;
    for (const auto& [track, totals] : by_track) {
        const std::optional<double> bandwidth = bandwidth_of(summary, device_of(catalog.tracks[track]));
        if (!bandwidth) continue;
        limit.bytes += totals.bytes;
        limit.flops += totals.flops;
        limit.op_ns += totals.total_ns;
        least_ns += static_cast<double>(totals.bytes) * 1e9 / *bandwidth;
    }
    if (limit.op_ns <= 0 || limit.op_ns < phase.lines[Line::op] / 2 || least_ns > 1e18) return std::nullopt;
    limit.least_ns = std::llround(least_ns);
    if (phase.timed_tokens != 0) limit.tokens_per_second = static_cast<double>(phase.timed_tokens) * 1e9 / least_ns;
    return limit;
}

}  // namespace ptk
