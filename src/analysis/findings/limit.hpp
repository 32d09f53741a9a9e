// How near a phase's ops came to what their memory's bandwidth allows.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "analysis/report/report.hpp"

namespace ptk {

/// Facts with these names hold bytes a second: of this machine's memory, of every device's, and, followed by a dot and
/// part of a device's name, of that one's.
inline constexpr const char* memory_bandwidth_fact = "memory_bandwidth";
inline constexpr const char* device_bandwidth_fact = "device_bandwidth";
/// In place of the first, where the machine was too busy to measure it. The true figure is higher, so no limit uses it.
inline constexpr const char* disturbed_bandwidth_fact = "memory_bandwidth_at_least";

/// In bytes a second. `device` is as device_of() names it.
std::optional<double> bandwidth_of(const Summary& summary, const std::string& device);

/// Tells the user of each bandwidth that was given for a device that the input does not have, or has no sizes for.
void note_unused_bandwidths(Report& report);

/// Nothing unless ops with known bytes, on devices with a known bandwidth, took at least half of the ops' time.
std::optional<Limit> limit_of(const Catalog& catalog, const Summary& summary, const PhaseReport& phase);

}  // namespace ptk
