// Structs that begin with their size, so that a program built against an older or newer header keeps working.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace ptk::runtime {

/// Fields that the caller's struct lacks read as zero. False if it is null, or its size was not set.
template <class T>
bool read_sized(const T* from, T& to) {
    if (from == nullptr || from->size <= sizeof(size_t)) return false;
    to = {};
    std::memcpy(&to, from, std::min(from->size, sizeof(T)));
    return true;
}

/// Writes only the fields that the caller's struct has.
template <class T>
bool write_sized(T from, T* to) {
    if (to == nullptr || to->size <= sizeof(size_t)) return false;
    from.size = to->size;
    std::memcpy(to, &from, std::min(to->size, sizeof(T)));
    return true;
}

}  // namespace ptk::runtime
