// Per-step counts.
#pragma once

#include "steps.hpp"

namespace ptk::nif {

inline void count(Step* step, pertoken_count_id id, uint64_t amount) {
    const Joined joined{step};
    pertoken_count(id, amount);
}

/// `{:ok, [{name, value}]}` or an error.
inline Term counts_result(ErlNifEnv* env, pertoken_status status, const pertoken_counts& counts) {
    uint32_t known = 0;
    while (pertoken_count_name(known + 1) != nullptr) ++known;
    const auto pair = [&](size_t i) { return tuple(env, pertoken_count_name(i + 1), counts.values[i + 1]); };
    return result(env, status, list(env, known, pair));
}

inline Term counts_read(ErlNifEnv* env) {
    pertoken_counts counts{.size = sizeof counts};
    return counts_result(env, PERTOKEN_ON() ? pertoken_counts_read(&counts) : PERTOKEN_NEVER_ENABLED, counts);
}

inline Term step_counts(ErlNifEnv* env, Step* step) {
    pertoken_counts counts{.size = sizeof counts};
    return counts_result(env, pertoken_step_counts(handle_of(step), &counts), counts);
}

inline Term counts_summary(ErlNifEnv* env, const char* label) {
    return take_text(env, pertoken_counts_summary(nullptr, label));
}

}  // namespace ptk::nif
