// A cache from names to values, so that a probe registers each of a program's names only once.
#pragma once

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "core/base/atomics.hpp"
#include "core/base/hash.hpp"

namespace ptk {

/// It takes no lock and frees nothing, so it works on any thread, after a fork and during exit. A name is a text and
/// a number that tells equal texts apart.
template <class Value, size_t Limit>
class NameTable {
public:
    struct Entry {
        uint64_t hash;
        uint64_t number;
        size_t size;
        Value value;

        std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }
    };

    /// The name's entry, whose value comes from `make()` if the name is new. Null for a new name past the limit.
    template <class Make>
    const Entry* find_or_add(std::string_view text, uint64_t number, Make&& make) {
        const uint64_t hash = hash_text(number, text);
        Entry* made = nullptr;
        for (size_t at = hash % slot_count;; at = (at + 1) % slot_count) {
            Entry* entry = load_acquire(slots_[at]);
            if (entry == nullptr) {
                if (made == nullptr && (made = allocate(text)) != nullptr) *made = {hash, number, text.size(), make()};
                if (made == nullptr || publish(slots_[at], entry, made)) return made;
            }
            if (entry->hash == hash && entry->number == number && entry->text() == text) {
                if (made != nullptr) std::free(made);
                return entry;
            }
        }
    }

private:
    static constexpr size_t slot_count = std::bit_ceil(2 * Limit);

    Entry* allocate(std::string_view text) {
        if (load_relaxed(used_) >= Limit || __atomic_fetch_add(&used_, 1, __ATOMIC_RELAXED) >= Limit) return nullptr;
        auto* entry = static_cast<Entry*>(std::malloc(sizeof(Entry) + text.size()));
        if (entry != nullptr && !text.empty()) std::memcpy(static_cast<void*>(entry + 1), text.data(), text.size());
        return entry;
    }

    /// If another thread filled the slot first, `seen` becomes its entry.
    static bool publish(Entry*& slot, Entry*& seen, Entry* made) {
        return __atomic_compare_exchange_n(&slot, &seen, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    }

    std::array<Entry*, slot_count> slots_{};
    size_t used_ = 0;
};

}  // namespace ptk
