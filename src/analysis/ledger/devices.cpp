#include "analysis/ledger/devices.hpp"

#include <algorithm>

namespace ptk {
namespace {

constexpr size_t most_recent = 1 << 19;

}  // namespace

void DeviceTracker::Device::settle(size_t keep) {
    std::sort(recent.begin(), recent.end());
    size_t merged = 0;
    for (const auto& stretch : recent) {
        if (merged != 0 && stretch.first <= recent[merged - 1].second) {
            recent[merged - 1].second = std::max(recent[merged - 1].second, stretch.second);
        } else {
            recent[merged++] = stretch;
        }
    }
    recent.resize(merged);
    const auto kept = recent.end() - static_cast<ptrdiff_t>(std::min(keep, merged));
    for (auto stretch = recent.begin(); stretch != kept; ++stretch) settled_ns += stretch->second - stretch->first;
    recent.erase(recent.begin(), kept);
}

void DeviceTracker::add(const Catalog& catalog, const EventSet& events) {
    uint32_t track = no_index;
    Device* device = nullptr;
    for (const Event& event : events.events) {
        if (event.track != track) {
            track = event.track;
            device = catalog.tracks[track].is_device() ? &devices_[catalog.tracks[track].device] : nullptr;
        }
        if (device == nullptr || !is_work(catalog.sites[event.site].line)) continue;
        device->ops += (event.flags & Event::continued) == 0 ? 1 : 0;
        device->first_ns = std::min(device->first_ns, event.begin_ns);
        device->last_ns = std::max(device->last_ns, event.end_ns);
        device->recent.emplace_back(event.begin_ns, event.end_ns);
        if (device->recent.size() == most_recent) device->settle(most_recent / 2);
    }
}

std::vector<DeviceReport> DeviceTracker::report() const {
    std::vector<DeviceReport> reports;
    for (const auto& [name, tracked] : devices_) {
        if (tracked.ops == 0) continue;
        Device device = tracked;
        device.settle(0);
        reports.push_back({name, device.ops, device.settled_ns, device.last_ns - device.first_ns});
    }
    return reports;
}

}  // namespace ptk
