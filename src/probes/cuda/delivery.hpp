// Joins the records of device work to the calls that launched it, and records the result.
#pragma once

#include "core/devices/device_clock.hpp"
#include "core/devices/stream_order.hpp"
#include "cuda/inbox.hpp"

namespace ptk::cuda {

/// One thread at a time may use it.
class Delivery {
public:
    /// CUPTI's clock, which counts nanoseconds.
    DeviceClock& clock() { return clock_; }

    /// Takes what is in the inbox. `last` is for the program's end; `more` says whether CUPTI is still working.
    void deliver(bool last, bool more);

private:
    struct Placed {
        uint64_t stream;
        StreamWork work;  ///< its index is in `ops_`
    };
    struct StreamEnd {
        uint64_t stream = UINT64_MAX;
        int64_t end_ns = 0;
    };

    void take_launches(int64_t now_ns);
    /// False if the work's launch is not known yet, because that call may not have returned. It is tried again later.
    bool take_work(const Work& work, int64_t now_ns, bool last);
    void add_op(const Work& work, Launch& launch, bool last);
    /// Gives the ops their times, once those of each stream have been held against each other.
    void record_ops();
    void settle_one_stream(std::span<const Placed> placed);
    void count(const Work& work, Launch& launch);
    void write_counts();
    /// When the work started on the host's clock, or if its timestamps are invalid, when its record came.
    int64_t start_of(const Work& work) const;

    DeviceClock clock_;
    HostClock host_;
    Launches launches_;
    Mail mail_;
    Vec<Work> early_;
    Vec<DeviceOp> ops_;
    Vec<Placed> placed_;
    Vec<StreamWork> stream_;
    std::array<StreamEnd, 61> stream_ends_{};
    Origin counting_for_;  ///< the kernels of a graph are counted in one go
    uint64_t dispatches_ = 0;
    bool has_timed_ = false;
};

}  // namespace ptk::cuda
