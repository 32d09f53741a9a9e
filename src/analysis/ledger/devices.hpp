// How busy each device was, over the whole input.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "trace/model.hpp"

namespace ptk {

struct DeviceReport {
    std::string name;
    uint64_t ops = 0;
    int64_t busy_ns = 0;  ///< the union of its kernels, copies and fills
    int64_t span_ns = 0;  ///< from the first one's start to the last one's end
};

class DeviceTracker {
public:
    void add(const Catalog& catalog, const EventSet& events);
    std::vector<DeviceReport> report() const;

private:
    struct Device {
        uint64_t ops = 0;
        int64_t first_ns = INT64_MAX;
        int64_t last_ns = INT64_MIN;
        /// Busy time so long ago that nothing more is expected to overlap it, which keeps the memory bounded.
        int64_t settled_ns = 0;
        std::vector<std::pair<int64_t, int64_t>> recent;

        void settle(size_t keep);
    };

    std::map<std::string, Device> devices_;
};

}  // namespace ptk
