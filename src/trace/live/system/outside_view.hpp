// What the system shows of a process that shares no telemetry. Each stretch in which it worked becomes a step.
#pragma once

#include <optional>

#include "trace/live/system/cpu_watch.hpp"
#include "trace/live/system/processes.hpp"

namespace ptk {

class OutsideView {
public:
    OutsideView(const ProcessState& process, Sink& sink);

    /// Call it a few times a second. False once the process has gone.
    bool sample();
    /// Its facts and notes. Call it once, at the end.
    Summary finish();

    const Catalog& catalog() const { return catalog_; }
    uint64_t steps() const { return steps_; }

private:
    ProcessState process_;
    Catalog catalog_;
    CpuWatch cpus_;
    int64_t sampled_ns_;
    int64_t busy_ns_ = 0;
    std::optional<int64_t> storage_bytes_;
    uint64_t steps_ = 0;
};

}  // namespace ptk
