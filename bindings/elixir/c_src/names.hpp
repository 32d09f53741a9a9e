// The ids of sites and counts, by name. Registering takes a lock that others hold across system calls, so it is done on
// a dirty scheduler, and remembered here, where a look-up takes none.
#pragma once

#include "terms.hpp"

namespace ptk::nif {

/// `line` is a site's, or -1 for a count. It gives nil for a name that is not remembered.
Term name_find(ErlNifEnv* env, int32_t line, const char* name, int32_t layer);

/// Once the table is crowded a name is not remembered, and so is registered at each use.
uint32_t name_register(int32_t line, const char* name, int32_t layer);

}  // namespace ptk::nif
