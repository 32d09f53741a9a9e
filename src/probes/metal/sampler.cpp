#include "metal/sampler.hpp"

#include <algorithm>
#include <cstring>

#include "core/platform/ticks.hpp"

namespace ptk::metal {
namespace {

Object find_timestamp_set(Object device) {
    Object sets = responds(device, "counterSets") ? send<Object>(device, "counterSets") : nullptr;
    for (UInteger i = 0, count = send<UInteger>(sets, "count"); i < count; ++i) {
        auto* set = send<Object>(sets, "objectAtIndex:", i);
        if (send<Boolean>(send<Object>(set, "name"), "isEqualToString:", MTLCommonCounterSetTimestamp) != 0) return set;
    }
    return nullptr;
}

}  // namespace

void SampleBuffer::resolve(std::span<uint64_t> out) {
    std::ranges::fill(out, 0);
    auto* data = send<Object>(object, "resolveCounterRange:", Range{0, out.size()});
    const size_t bytes = std::min<size_t>(send<UInteger>(data, "length"), out.size_bytes());
    if (bytes != 0) std::memcpy(out.data(), send<const void*>(data, "bytes"), bytes);
    const uint64_t stale = newest;
    for (uint64_t& sample : out) {
        if (sample <= stale || sample == UINT64_MAX) sample = 0;
        newest = std::max(newest, sample);
    }
}

Sampler::Sampler(Object device) : device_(send<Object>(device, "retain")) {
    counter_set_ = send<Object>(find_timestamp_set(device), "retain");
    if (counter_set_ == nullptr) {
        limitation_ = "The Metal device has no timestamp counters, so each command buffer is timed whole.";
    } else if (!responds(device, "supportsCounterSampling:") ||
               send<Boolean>(device, "supportsCounterSampling:", sampling_at_stage_boundary) == 0) {
        limitation_ = "The Metal device cannot sample at stage boundaries, so each command buffer is timed whole.";
    } else {
        calibrated_clock();
    }
}

Sampler::~Sampler() {
    for (const SampleBuffer& buffer : buffers_) send(buffer.object, "release");
    send(counter_set_, "release");
    send(device_, "release");
}

Object Sampler::make_sample_buffer() const {
    const AutoreleasePool pool;
    const Instance descriptor{"MTLCounterSampleBufferDescriptor"};
    if (descriptor.get() == nullptr) return nullptr;
    send(descriptor.get(), "setCounterSet:", counter_set_);
    send(descriptor.get(), "setStorageMode:", storage_mode_shared);
    send(descriptor.get(), "setSampleCount:", UInteger{samples_per_buffer});
    Object error = nullptr;
    return send<Object>(device_, "newCounterSampleBufferWithDescriptor:error:", descriptor.get(), &error);
}

SampleBuffer* Sampler::take() {
    const Locked lock{mutex_};
    auto* const found = std::ranges::find(buffers_, false, &SampleBuffer::in_use);
    if (found == buffers_.end()) return nullptr;
    if (found->object == nullptr) found->object = make_sample_buffer();
    found->in_use = found->object != nullptr;
    return found->in_use ? found : nullptr;
}

void Sampler::give_back(SampleBuffer& buffer) {
    const Locked lock{mutex_};
    buffer.in_use = false;
}

DeviceClock Sampler::calibrated_clock() {
    const Locked lock{mutex_};
    const int64_t before_ns = monotonic_ns();
    if (!clock_.wants_pair(before_ns)) return clock_;
    uint64_t cpu = 0;
    uint64_t gpu = 0;
    send(device_, "sampleTimestamps:gpuTimestamp:", &cpu, &gpu);
    const int64_t after_ns = monotonic_ns();
    // The unit of Metal's CPU time varies between systems, so it is believed only where it agrees with our clock.
    const auto cpu_ns = static_cast<int64_t>(cpu);
    if (gpu != 0)
        clock_.calibrate(gpu, cpu_ns >= before_ns && cpu_ns <= after_ns ? cpu_ns : (before_ns + after_ns) / 2);
    return clock_;
}

}  // namespace ptk::metal
