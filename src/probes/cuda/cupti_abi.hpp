// What the probe uses of CUPTI's interface.
//
// NVIDIA renames a record whenever it grows (Kernel9 in CUDA 12.0, Kernel13 in 13.5), but only appends to it. These are
// the leading fields that all of CUDA 12 and 13 share, which is why only CUPTI can step from one record to the next.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ptk::cuda::abi {

enum class Result : uint32_t { success = 0, max_limit_reached = 12, multiple_subscribers = 39 };

enum class Kind : uint32_t { copy = 1, fill = 2, device = 8, concurrent_kernel = 10, peer_copy = 22 };

struct Kernel {
    Kind kind;
    std::array<uint32_t, 3> configuration;
    uint64_t start;
    uint64_t end;
    uint64_t completed;
    uint32_t device;
    uint32_t context;
    uint32_t stream;
    std::array<uint32_t, 3> grid;
    std::array<uint32_t, 3> block;
    std::array<uint32_t, 4> memory;
    uint32_t correlation;
    int64_t grid_id;
    const char* name;
};

/// A copy, or a fill, which has its value in place of the three kinds and the flags.
struct Copy {
    Kind kind;
    uint8_t direction;
    uint8_t source;
    uint8_t destination;
    uint8_t flags;
    uint64_t bytes;
    uint64_t start;
    uint64_t end;
    uint32_t device;
    uint32_t context;
    uint32_t stream;
    uint32_t correlation;
};

/// It begins as a Copy, but for `correlation`.
struct PeerCopy {
    std::array<std::byte, offsetof(Copy, correlation)> as_copy;
    std::array<uint32_t, 4> ends;
    uint32_t correlation;
};

struct Device {
    Kind kind;
    uint32_t flags;
    uint64_t kilobytes_per_second;  ///< of its memory
    uint64_t memory_bytes;
    std::array<uint32_t, 22> limits;
    uint32_t id;
    uint32_t ecc;
    std::array<uint8_t, 16> uuid;
    const char* name;
};

inline constexpr uint32_t flush_forced = 1;
inline constexpr uint32_t zeroed_buffers_attribute = 5;

enum class Domain : uint32_t { driver = 1, runtime = 2, state = 6 };
inline constexpr uint32_t fatal_error_callback = 1;

enum class Site : uint32_t { enter = 0, exit = 1 };

struct CallData {
    Site site;
    const char* function;
    const void* parameters;
    const int* result;
    const char* symbol;
    void* context;
    uint32_t context_id;
    uint64_t* correlation_data;
    uint32_t correlation;
};

struct StateData {
    Result result;
    const char* message;
};

using Subscriber = void*;
using Callback = void(void* user, Domain domain, uint32_t id, const void* data);
using BufferRequested = void(uint8_t** buffer, size_t* bytes, size_t* most_records);
using BufferCompleted = void(void* context, uint32_t stream, uint8_t* buffer, size_t bytes, size_t valid_bytes);

struct Functions {
    Result (*cuptiGetVersion)(uint32_t* version);
    Result (*cuptiGetResultString)(Result result, const char** text);
    Result (*cuptiGetTimestamp)(uint64_t* ns);
    Result (*cuptiSubscribe)(Subscriber* subscriber, Callback* callback, void* user);
    Result (*cuptiEnableCallback)(uint32_t enable, Subscriber subscriber, Domain domain, uint32_t id);
    Result (*cuptiGetCallbackName)(Domain domain, uint32_t id, const char** name);
    Result (*cuptiActivityRegisterCallbacks)(BufferRequested* requested, BufferCompleted* completed);
    Result (*cuptiActivitySetAttribute)(uint32_t attribute, size_t* bytes, void* value);
    Result (*cuptiActivityEnable)(Kind kind);
    Result (*cuptiActivityFlushAll)(uint32_t flags);
    Result (*cuptiActivityGetNextRecord)(uint8_t* buffer, size_t valid_bytes, Kind** record);
    Result (*cuptiActivityGetNumDroppedRecords)(void* context, uint32_t stream, size_t* dropped);
};

}  // namespace ptk::cuda::abi
