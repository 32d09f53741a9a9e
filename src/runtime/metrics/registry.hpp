// The registry of metrics: from a name and labels to a handle.
#pragma once

#include <pertoken/pertoken.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/metrics/metric_set.hpp"
#include "runtime/process/process.hpp"

namespace ptk::runtime {

/// Labels as they identify a series: sorted by name, and without those whose value is empty.
struct SortedLabels {
    /// False if there are too many, or a name comes twice.
    bool assign(const pertoken_label* labels, size_t label_count);
    std::span<const Label> span() const { return {items.data(), count}; }

    std::array<Label, max_labels> items;
    size_t count = 0;
};

/// Counts a refused registration, leaves a note that says why for the report, and returns `status`.
pertoken_status refuse(const RegistryLock& lock, pertoken_status status, std::string_view name, std::string_view why);

}  // namespace ptk::runtime
