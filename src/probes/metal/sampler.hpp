// A Metal device's timestamps: whether it has them, the buffers that they are written to, and its clock.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/devices/device_clock.hpp"
#include "core/platform/lock.hpp"
#include "metal/messages.hpp"

namespace ptk::metal {

/// Metal allows 32 KiB to a sample buffer.
inline constexpr size_t samples_per_buffer = 4096;
/// Metal allows a device 32 sample buffers. Half are left for other queues and tools.
inline constexpr size_t max_sample_buffers = 16;

struct SampleBuffer {
    Object object = nullptr;
    bool in_use = false;
    /// The latest timestamp read so far. Samples cannot be cleared, and an empty encoder writes none, so a sample that
    /// is no later than this is left from an earlier use.
    uint64_t newest = 0;

    /// Reads the first samples, once their command buffer has completed. One that was not written reads as 0.
    void resolve(std::span<uint64_t> out);
};

class Sampler {
public:
    explicit Sampler(Object device);
    Sampler(const Sampler&) = delete;
    Sampler& operator=(const Sampler&) = delete;
    ~Sampler();

    /// Why encoders cannot be timed on this device, or null.
    const char* limitation() const { return limitation_; }

    /// Null if none is free and no more can be made.
    SampleBuffer* take();
    void give_back(SampleBuffer& buffer);

    /// Reads the device's clock only now and then, since that may trap to the kernel.
    DeviceClock calibrated_clock();

private:
    Object make_sample_buffer() const;

    Object device_;
    Object counter_set_ = nullptr;
    const char* limitation_ = nullptr;
    Mutex mutex_;  ///< guards the rest, but not a buffer that is in use
    std::array<SampleBuffer, max_sample_buffers> buffers_{};
    DeviceClock clock_{{.ns_per_tick = 0}};
};

}  // namespace ptk::metal
