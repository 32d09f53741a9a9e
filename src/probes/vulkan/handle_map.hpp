// Tables keyed by Vulkan's handles.
#pragma once

#include <algorithm>
#include <cstdint>
#include <new>
#include <type_traits>

#include "core/base/atomics.hpp"
#include "core/base/hash.hpp"
#include "core/base/vec.hpp"
#include "core/platform/lock.hpp"

namespace ptk::vulkan {

template <class Handle>
uint64_t key_of(Handle handle) {
    if constexpr (std::is_pointer_v<Handle>) {
        return reinterpret_cast<uintptr_t>(handle);
    } else {
        return handle;
    }
}

/// A value-initialised T for std::free(), or null.
template <class T>
T* make() {
    void* memory = std::malloc(sizeof(T));
    return memory != nullptr ? new (memory) T{} : nullptr;
}

template <class T, class Predicate>
void erase_if(Vec<T>& items, Predicate unwanted) {
    items.truncate(static_cast<size_t>(std::remove_if(items.begin(), items.end(), unwanted) - items.begin()));
}

/// It has no lock, so its owner must serialise calls. Pointers into it last until it next changes.
template <class T>
class HandleMap {
public:
    T* find(uint64_t key) const {
        if (size_ == 0 || key == 0) return nullptr;
        Slot& slot = slots_[place_of(key)];
        return slot.key == key ? &slot.value : nullptr;
    }
    /// False if memory ran out.
    bool set(uint64_t key, const T& value) {
        if (key == 0 || (size_ * 2 >= slots_.size() && !grow())) return false;
        Slot& slot = slots_[place_of(key)];
        size_ += slot.key == 0;
        slot = {key, value};
        return true;
    }
    void erase(uint64_t key) {
        if (find(key) != nullptr) erase_at(place_of(key));
    }
    /// `unwanted` may see a value that it keeps more than once.
    template <class Predicate>
    void erase_if(Predicate unwanted) {
        for (size_t at = 0; at < slots_.size(); ++at) {
            while (slots_[at].key != 0 && unwanted(slots_[at].value)) erase_at(at);
        }
    }
    /// Visits the values until `predicate` holds for one.
    template <class Predicate>
    bool any_of(Predicate predicate) const {
        return std::ranges::any_of(slots_, [&](const Slot& slot) { return slot.key != 0 && predicate(slot.value); });
    }
    void release() {
        slots_.release();
        size_ = 0;
    }

private:
    struct Slot {
        uint64_t key;
        T value;
    };

    size_t wrap(size_t at) const { return at & (slots_.size() - 1); }
    size_t home_of(uint64_t key) const { return wrap(hash_word(0, key)); }
    size_t place_of(uint64_t key) const {
        size_t at = home_of(key);
        while (slots_[at].key != 0 && slots_[at].key != key) at = wrap(at + 1);
        return at;
    }
    /// Empties a slot, and moves back the later entries that a search from their home slot would no longer reach.
    void erase_at(size_t hole) {
        for (size_t at = wrap(hole + 1); slots_[at].key != 0; at = wrap(at + 1)) {
            if (wrap(at - home_of(slots_[at].key)) < wrap(at - hole)) continue;
            slots_[hole] = slots_[at];
            hole = at;
        }
        slots_[hole].key = 0;
        --size_;
    }
    bool grow() {
        Vec<Slot> old = slots_;
        Vec<Slot> larger;
        if (!larger.resize(old.empty() ? 16 : old.size() * 2)) return false;
        slots_ = larger;
        for (const Slot& slot : old) {
            if (slot.key != 0) slots_[place_of(slot.key)] = slot;
        }
        old.release();
        return true;
    }

    Vec<Slot> slots_;
    size_t size_ = 0;
};

/// Finds an instance or a device, with no lock, from any dispatchable handle that belongs to it: they all begin with
/// a pointer to the loader's table for it.
template <class T>
class DispatchList {
public:
    T* find(const void* handle) const {
        for (Node* node = load_acquire(first_); node != nullptr; node = node->next) {
            if (load_acquire(node->table) == table_of(handle)) return &node->value;
        }
        return nullptr;
    }
    /// A fresh value that nobody can find yet, or null if memory ran out.
    T* reserve() {
        const Locked lock{mutex_};
        Node* node = first_;
        while (node != nullptr && node->taken) node = node->next;
        if (node == nullptr) {
            if ((node = make<Node>()) == nullptr) return nullptr;
            node->next = first_;
            store_release(first_, node);
        }
        node->taken = true;
        return new (&node->value) T{};
    }
    void publish(T* value, const void* handle) { store_release(node_of(value).table, table_of(handle)); }
    void remove(T* value) {
        const Locked lock{mutex_};
        store_release(node_of(value).table, nullptr);
        node_of(value).taken = false;
    }

private:
    /// Never freed, since another thread may be walking the list.
    struct Node {
        T value;
        const void* table;
        Node* next;
        bool taken;
    };

    static const void* table_of(const void* handle) { return *static_cast<const void* const*>(handle); }
    static Node& node_of(T* value) { return *reinterpret_cast<Node*>(value); }

    Node* first_ = nullptr;
    Mutex mutex_;
};

}  // namespace ptk::vulkan
