// The ids of the fixed counts that can be derived from a foreign trace.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "core/vocabulary.hpp"

namespace ptk::foreign {

consteval uint32_t count_named(std::string_view name) {
    return std::ranges::find(fixed_count_names, name) - fixed_count_names.begin();
}

inline constexpr uint32_t dispatches = count_named("dispatches");
inline constexpr uint32_t cold_allocs = count_named("cold_allocs");
inline constexpr uint32_t sync_waits = count_named("sync_waits");
inline constexpr uint32_t sync_wait_ns = count_named("sync_wait_ns");

}  // namespace ptk::foreign
