// Device time, for an engine that takes its own timestamps. <pertoken/abi/devices.h> documents each field and call.
#pragma once

#include <pertoken/abi/devices.h>

#include <pertoken/api/spans.hpp>
#include <span>

namespace pertoken {

/// The timestamps of one command buffer. It refers to the arrays that it is given.
struct BufferTimes : pertoken_buffer_times {
    BufferTimes() noexcept : pertoken_buffer_times{} { size = sizeof(pertoken_buffer_times); }
    /// `pairs` holds each op's start and then its end.
    BufferTimes(std::span<const char* const> ops, std::span<const uint64_t> pairs, uint64_t busy = 0) noexcept
        : BufferTimes(ops.size(), pairs, busy) {
        names = ops.data();
    }
    BufferTimes(std::span<const pertoken_site> ops, std::span<const uint64_t> pairs, uint64_t busy = 0) noexcept
        : BufferTimes(ops.size(), pairs, busy) {
        sites = ops.data();
    }

private:
    BufferTimes(size_t ops, std::span<const uint64_t> pairs, uint64_t busy) noexcept : BufferTimes() {
        op_count = ops;
        tick_count = pairs.size();
        ticks = pairs.data();
        busy_ns = busy;
    }
};

/// Where one buffer's time went. If memory ran out, it is empty.
class BufferProfile {
public:
    using Row = pertoken_profile_row;

    /// Whether the environment has PERTOKEN_PROFILE=1.
    static bool wanted() noexcept { return pertoken_profile_wanted(); }

    /// It works whether pertoken is on or off, and records nothing.
    explicit BufferProfile(const pertoken_buffer_times& times) noexcept : profile_(pertoken_profile_create(&times)) {}
    /// Takes over a profile from the C ABI.
    explicit BufferProfile(pertoken_profile* owned) noexcept : profile_(owned) {}
    BufferProfile(const BufferProfile&) = delete;
    BufferProfile& operator=(const BufferProfile&) = delete;
    ~BufferProfile() { pertoken_profile_free(profile_); }

    /// The fields of pertoken_profile. Rows and text last as long as this object.
    uint64_t op_ns() const noexcept { return get().op_ns; }
    uint64_t busy_ns() const noexcept { return get().busy_ns; }
    uint64_t gap_ns() const noexcept { return get().gap_ns; }
    uint64_t invalid_pairs() const noexcept { return get().invalid_pairs; }
    std::span<const Row> rows() const noexcept { return {get().rows, get().row_count}; }
    const char* text() const noexcept { return get().text; }

private:
    pertoken_profile get() const noexcept {
        return profile_ != nullptr ? *profile_ : pertoken_profile{0, 0, 0, 0, 0, nullptr, ""};
    }

    pertoken_profile* profile_;
};

inline namespace PERTOKEN_DETAIL_VARIANT {

/// Whether to take timestamps now.
inline bool ops_wanted() noexcept { return PERTOKEN_ON() && pertoken_ops_wanted(); }

/// A device's queue or stream. Making one is slow, so keep it.
class Queue {
public:
    /// None.
    constexpr Queue() noexcept = default;
    Queue(detail::CString device, detail::CString name) noexcept {
        if (PERTOKEN_DETAIL_BUILT) handle_ = pertoken_queue_create(device.text, name.text);
    }

    /// Call it when a buffer with timestamps has been submitted, and keep the result for BufferTimes::submitted.
    Ticks submitted() const noexcept { return PERTOKEN_DETAIL_BUILT ? pertoken_queue_submitted(handle_) : Ticks{}; }
    /// Hands in a finished buffer, from any thread.
    Status report(const pertoken_buffer_times& times) const noexcept {
        return PERTOKEN_DETAIL_BUILT ? static_cast<Status>(pertoken_queue_report(handle_, &times)) : Status::ok;
    }
    pertoken_queue handle() const noexcept { return handle_; }

private:
    pertoken_queue handle_{};
};

}  // namespace PERTOKEN_DETAIL_VARIANT
}  // namespace pertoken
