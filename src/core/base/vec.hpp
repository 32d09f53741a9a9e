// A growable array on malloc, for code that has no C++ library.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <span>
#include <type_traits>

#include "core/platform/host_state.hpp"

namespace ptk {

/// It has no destructor, so that a global one outlives the host's static destructors. Call release() to free it.
template <class T>
class Vec {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    /// False if memory ran out, and then nothing has changed. New items are zeroed.
    [[nodiscard]] bool resize(size_t size) {
        if (!reserve(size)) return false;
        if (size > size_) std::memset(static_cast<void*>(items_ + size_), 0, (size - size_) * item_bytes);
        size_ = size;
        return true;
    }
    [[nodiscard]] bool reserve(size_t capacity) {
        if (capacity <= capacity_) return true;
        if (capacity < capacity_ * 2) capacity = capacity_ * 2;
        size_t bytes = 0;
        if (__builtin_mul_overflow(capacity, item_bytes, &bytes)) return false;
        const KeepErrno kept;
        void* grown = std::realloc(items_, bytes);
        if (grown == nullptr) return false;
        items_ = static_cast<T*>(grown);
        capacity_ = capacity;
        return true;
    }
    [[nodiscard]] bool push(T item) {
        if (!reserve(size_ + 1)) return false;
        items_[size_++] = item;
        return true;
    }
    void truncate(size_t size) { size_ = size < size_ ? size : size_; }
    void clear() { size_ = 0; }
    void release() {
        std::free(items_);
        *this = {};
    }

    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T* data() const { return items_; }
    T* begin() const { return items_; }
    T* end() const { return items_ + size_; }
    T& back() const { return items_[size_ - 1]; }
    T& operator[](size_t index) const { return items_[index]; }
    std::span<T> span() const { return {items_, size_}; }

private:
    static constexpr size_t item_bytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer

    T* items_ = nullptr;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

}  // namespace ptk
