// Decides which step each span of a timeline belongs to.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trace/foreign/steps/step_index.hpp"
#include "trace/foreign/timeline/launches.hpp"
#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

/// The indices of a list's spans, grouped by step and in order of time within each.
class Groups {
public:
    /// `owners` has a step, or no_index, for each span.
    Groups(const std::vector<uint32_t>& owners, size_t step_count);

    /// The spans of `step`, or with no_index those that belong to no step.
    std::span<const uint32_t> of(uint32_t step) const;

private:
    std::vector<uint32_t> starts_;
    std::vector<uint32_t> members_;
};

struct Attribution {
    Groups work;
    Groups calls;
    Groups spans;
    /// By step: when its queues finished earlier work that the trace does not hold, or no_time.
    std::vector<int64_t> ready_ns;
};

Attribution attribute(const Timeline& timeline, const StepIndex& index, const Launches& launches);

}  // namespace ptk::foreign
