// Atomic access to plain integers. Shared memory is declared with those, and not with std::atomic.
#pragma once

#include <type_traits>

namespace ptk {

template <class T>
T load_relaxed(const T& word) {
    return __atomic_load_n(&word, __ATOMIC_RELAXED);
}
template <class T>
T load_acquire(const T& word) {
    return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}
template <class T>
void store_relaxed(T& word, std::type_identity_t<T> value) {
    __atomic_store_n(&word, value, __ATOMIC_RELAXED);
}
template <class T>
void store_release(T& word, std::type_identity_t<T> value) {
    __atomic_store_n(&word, value, __ATOMIC_RELEASE);
}

/// For a word that only the calling thread writes.
template <class T>
void add_owned(T& word, std::type_identity_t<T> amount) {
    store_relaxed(word, load_relaxed(word) + amount);
}

inline void fence_acquire() { __atomic_thread_fence(__ATOMIC_ACQUIRE); }
inline void fence_release() { __atomic_thread_fence(__ATOMIC_RELEASE); }

}  // namespace ptk
