// The process's own copy of the table of definitions. It outlasts a fork, and the segment's table is copied from it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/base/atomics.hpp"
#include "core/segment/definitions.hpp"
#include "runtime/process/process.hpp"

namespace ptk::runtime {

/// How many of a definition's first numbers and texts identify it.
struct Identity {
    size_t numbers = SIZE_MAX;
    size_t texts = SIZE_MAX;
};

/// Finds the definition with this identity. `found` is good until the table next grows.
bool find_definition(const RegistryLock& lock, const DefinitionFields& fields, Identity identity, Definition& found);

/// The id of the definition with this identity, which is added if it is new. Past `limit` of its type, or with the
/// table full, it returns 0 and counts the loss.
uint32_t intern(const RegistryLock& lock, const DefinitionFields& fields, uint32_t limit, Identity identity = {});

/// Like intern(), but always adds a definition.
uint32_t define(const RegistryLock& lock, const DefinitionFields& fields, uint32_t limit);

/// Adds a definition that says more about an existing `id`.
bool restate(const RegistryLock& lock, const DefinitionFields& fields, uint32_t id);

/// Only define() writes it.
inline constinit std::array<uint32_t, max_definition_types> last_ids{};

/// The highest id of a type. It takes no lock.
inline uint32_t defined(DefinitionType type) { return load_acquire(last_ids[index_of(type)]); }

std::span<const std::byte> table_bytes(const RegistryLock& lock);

}  // namespace ptk::runtime
