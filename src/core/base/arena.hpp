// An arena allocator: what is copied into it keeps its address until the arena is destroyed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

#include "core/base/vec.hpp"

namespace ptk {

/// Once memory has run out, copies are empty and failed() says so.
class Arena {
public:
    Arena() = default;
    Arena(const Arena&) = delete;
    Arena& operator=(const Arena&) = delete;
    ~Arena() {
        for (std::byte* chunk : chunks_) std::free(chunk);
        chunks_.release();
    }

    /// Zeroed items.
    template <class T>
    std::span<T> make(size_t count) {
        auto* items = static_cast<T*>(count != 0 ? allocate(count * sizeof(T)) : nullptr);
        return {items, items != nullptr ? count : 0};
    }
    template <class T>
    std::span<T> copy(std::span<const T> items) {
        const std::span<T> out = make<T>(items.size());
        std::copy_n(items.begin(), out.size(), out.begin());
        return out;
    }
    /// The copy is followed by a NUL.
    std::string_view copy(std::string_view text) {
        const std::span<char> out = make<char>(text.empty() ? 0 : text.size() + 1);
        if (out.empty()) return "";
        std::memcpy(out.data(), text.data(), text.size());
        return {out.data(), text.size()};
    }
    bool failed() const { return failed_; }

private:
    void* allocate(size_t bytes) {
        constexpr size_t alignment = alignof(std::max_align_t);
        bytes = (bytes + alignment - 1) / alignment * alignment;
        if (bytes > left_) {
            const size_t size = std::max(bytes, size_t{512} << std::min<size_t>(chunks_.size(), 7));
            auto* chunk = static_cast<std::byte*>(std::calloc(size, 1));
            if (chunk == nullptr || !chunks_.push(chunk)) {
                std::free(chunk);
                failed_ = true;
                return nullptr;
            }
            next_ = chunk;
            left_ = size;
        }
        left_ -= bytes;
        next_ += bytes;
        return next_ - bytes;
    }

    Vec<std::byte*> chunks_;
    std::byte* next_ = nullptr;
    size_t left_ = 0;
    bool failed_ = false;
};

}  // namespace ptk
