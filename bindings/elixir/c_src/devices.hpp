// Device time: the profile of one buffer, and handing it in.
#pragma once

#include "steps.hpp"

namespace ptk::nif {

/// From `{names, ticks, ns_per_tick, valid_bits, busy_ns, calibration_ticks, calibration_ns, bytes, flops}`.
template <>
inline bool decode(ErlNifEnv* env, ERL_NIF_TERM term, pertoken_buffer_times& out) {
    int arity = 0;
    const ERL_NIF_TERM* given = nullptr;
    std::span<const char*> names;
    std::span<uint64_t> ticks;
    if (!enif_get_tuple(env, term, &arity, &given) || arity != 9) return false;
    if (!decode(env, given[0], names) || !decode(env, given[1], ticks)) return false;
    out = {.size = sizeof out,
           .op_count = names.size(),
           .names = names.data(),
           .tick_count = ticks.size(),
           .ticks = ticks.data()};
    const auto decode_amounts = [&](ERL_NIF_TERM list, const uint64_t*& amounts) {
        std::span<uint64_t> decoded;
        if (!decode(env, list, decoded)) return false;
        if (!decoded.empty()) amounts = decoded.data();
        return decoded.empty() || decoded.size() == names.size();
    };
    if (!decode_amounts(given[7], out.bytes) || !decode_amounts(given[8], out.flops)) return false;
    return decode(env, given[2], out.ns_per_tick) && decode(env, given[3], out.valid_bits) &&
           decode(env, given[4], out.busy_ns) && decode(env, given[5], out.calibration_ticks) &&
           decode(env, given[6], out.calibration_ns);
}

inline Term profile(ErlNifEnv* env, pertoken_buffer_times times) {
    pertoken_profile* made = pertoken_profile_create(&times);
    const pertoken_profile all = made != nullptr ? *made : pertoken_profile{};
    const auto row = [&](size_t i) {
        return map(env, "name", all.rows[i].name, "count", all.rows[i].count, "device_ns", all.rows[i].device_ns);
    };
    const Term term = map(env, "op_ns", all.op_ns, "busy_ns", all.busy_ns, "gap_ns", all.gap_ns, "invalid_pairs",
                          all.invalid_pairs, "rows", list(env, all.row_count, row), "text", all.text);
    pertoken_profile_free(made);
    return term;
}

/// A submitted buffer. If it were dropped unreported it would hold back every later step, so it is then reported as
/// untimed.
struct Submission {
    pertoken_queue queue;
    pertoken_step step;
    pertoken_ticks at;
    std::atomic<bool> reported{false};

    pertoken_status report(pertoken_buffer_times times) {
        times.step = step;
        times.submitted = at;
        return reported.exchange(true) ? PERTOKEN_OK : pertoken_queue_report(queue, &times);
    }
    ~Submission() { report({.size = sizeof(pertoken_buffer_times)}); }
};

inline Term queue_submitted(ErlNifEnv* env, Step* step, pertoken_queue queue) {
    const Joined joined{step};
    if (queue.id == 0 || !pertoken_ops_wanted()) return nil(env);
    return make_resource<Submission>(env, queue, if_open(step), pertoken_queue_submitted(queue));
}

inline pertoken_status queue_report(Submission* submission, pertoken_buffer_times times) {
    return submission != nullptr ? submission->report(times) : PERTOKEN_OK;
}

}  // namespace ptk::nif
