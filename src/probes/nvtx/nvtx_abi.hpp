// What the probe uses of NVTX's interface to tools, which is the same in versions 2 and 3.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ptk::nvtx {

enum class MessageType : int32_t { ascii = 1, unicode = 2, registered = 3 };

/// nvtxEventAttributes_t. A caller may pass a shorter one, and says so in `size`.
struct Attributes {
    uint16_t version;
    uint16_t size;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    int32_t payload_type;
    int32_t reserved;
    uint64_t payload;
    MessageType message_type;
    const void* message;
};

enum class Module : uint32_t { core = 1, domains = 5 };

enum class CoreCall : uint32_t {
    range_start_ex = 4,
    range_start_a = 5,
    range_start_w = 6,
    range_end = 7,
    range_push_ex = 8,
    range_push_a = 9,
    range_push_w = 10,
    range_pop = 11,
};

enum class DomainCall : uint32_t {
    range_start_ex = 2,
    range_end = 3,
    range_push_ex = 4,
    range_pop = 5,
    register_string_a = 10,
    register_string_w = 11,
    create_a = 12,
    create_w = 13,
};

using Function = void (*)();

/// NvtxExportTableCallbacks. A module's table holds the addresses of the program's function pointers.
struct Callbacks {
    size_t size;
    int (*function_table)(Module module, Function*** table, unsigned* size);
};
inline constexpr uint32_t callbacks_table = 1;

using GetExportTable = const void* (*)(uint32_t table);

}  // namespace ptk::nvtx
