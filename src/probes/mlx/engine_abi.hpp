// What the probe knows of MLX's objects. All but StdFunction holds only for the versions that has_known_layout()
// accepts.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/platform/platform.hpp"

namespace ptk::mlx {

inline constexpr bool sees_inner_calls = !platform::is_macos;

template <class Item>
struct StdVector {
    const Item* first;
    const Item* last;
    const Item* room;

    std::span<const Item> items() const { return {first, last}; }
};

/// libstdc++'s std::function<void()>, which a move copies bit by bit. The hooked symbol's name says that it is that.
struct StdFunction {
    enum class Operation : int { type, address, clone, destroy };

    std::array<void*, 2> data;
    bool (*manage)(StdFunction* target, const StdFunction* source, Operation operation);
    void (*invoke)(const StdFunction* self);
};

struct Primitive {
    struct Methods {
        std::array<void*, 5> evaluation_and_derivatives;
        const char* (*name)(const Primitive* self);
    };
    const Methods* methods;
};

struct Array {
    struct Description {
        void* shape_allocator;
        StdVector<int32_t> shape;
        std::array<std::byte, 152> inline_shape_and_strides;
        size_t size;
        int32_t type;
        uint8_t item_bytes;
        const Primitive* primitive;
        std::array<std::byte, 88> state;
        size_t stored_size;  ///< smaller than `size` where it is broadcast
        uint64_t flags;
        StdVector<Array> inputs;
    };
    const Description* description;
    void* owners;
};
static_assert(offsetof(Array::Description, primitive) == 200 && offsetof(Array::Description, inputs) == 312);

struct Allocator {
    /// With the two words that precede a table of virtual methods.
    struct Table {
        std::array<void*, 2> type;
        void* (*allocate)(Allocator* self, size_t bytes);
        std::array<void*, 6> others;
    };
    void* methods;
};

/// Whether this version of MLX has the layouts above. If not, the first call says so in a note.
bool has_known_layout();
/// "" if it is not known.
const char* version();

}  // namespace ptk::mlx
