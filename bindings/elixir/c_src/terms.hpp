// Between Erlang's terms and C++, so that a plain function, of the C ABI too, can be listed as a NIF.
//
// No term may crash the VM. So a handle that indexes memory is a resource, which cannot be forged, and a term of the
// wrong type or out of range raises badarg before anything is called.
#pragma once

#include <erl_nif.h>
#include <pertoken/pertoken.h>

#include <array>
#include <cstdio>
#include <new>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace ptk::nif {

/// A term that is already made. ERL_NIF_TERM itself is one of the integer types.
struct Term {
    ERL_NIF_TERM raw;
};

inline Term atom(ErlNifEnv* env, const char* name) { return {enif_make_atom(env, name)}; }
inline Term nil(ErlNifEnv* env) { return atom(env, "nil"); }
inline Term ok(ErlNifEnv* env) { return atom(env, "ok"); }
inline bool is_atom(ErlNifEnv* env, ERL_NIF_TERM term, const char* name) { return term == atom(env, name).raw; }

template <class T>
inline ErlNifResourceType* resource_type = nullptr;

/// Loading this library again takes its types over. Another build has a runtime of its own, in which these handles
/// would mean something else, so its types get other names.
template <class... T>
bool open_resources(ErlNifEnv* env) {
    const auto open = [env](ErlNifResourceType*& type, ErlNifResourceDtor* destroy) {
        std::array<char, 32> name{};
        std::snprintf(name.data(), name.size(), "%p", static_cast<void*>(&type));
        const auto flags = static_cast<ErlNifResourceFlags>(ERL_NIF_RT_CREATE | ERL_NIF_RT_TAKEOVER);
        return (type = enif_open_resource_type(env, nullptr, name.data(), destroy, flags, nullptr)) != nullptr;
    };
    return (open(resource_type<T>, [](ErlNifEnv*, void* object) { static_cast<T*>(object)->~T(); }) && ...);
}

template <class T, class... Fields>
Term make_resource(ErlNifEnv* env, Fields... fields) {
    T* object = new (enif_alloc_resource(resource_type<T>, sizeof(T))) T{fields...};
    const Term term{enif_make_resource(env, object)};
    enif_release_resource(object);
    return term;
}

template <class T>
concept Handle = std::is_class_v<T> && requires(T handle) {
    handle.id;
};

/// The last value of each enum that a NIF takes.
constexpr uint32_t last_of(pertoken_role) { return PERTOKEN_ROLE_DRAFT; }
constexpr uint32_t last_of(pertoken_phase) { return PERTOKEN_PHASE_OTHER; }
constexpr uint32_t last_of(pertoken_ending) { return PERTOKEN_ENDING_ERROR; }
constexpr uint32_t last_of(pertoken_line) { return PERTOKEN_LINE_HOST; }
constexpr uint32_t last_of(pertoken_read_source) { return PERTOKEN_READ_PREFETCH; }

/// Memory that lasts until the NIF returns.
template <class T>
std::span<T> scratch(ErlNifEnv* env, size_t count) {
    ERL_NIF_TERM owner = 0;
    size_t bytes = count * sizeof(T) + alignof(T);
    const auto address = reinterpret_cast<uintptr_t>(enif_make_new_binary(env, bytes, &owner));
    return {reinterpret_cast<T*>((address + alignof(T) - 1) / alignof(T) * alignof(T)), count};
}

bool decode(ErlNifEnv* env, ERL_NIF_TERM term, const char*& out);
bool decode(ErlNifEnv* env, ERL_NIF_TERM term, pertoken_label& out);

/// `nil`, and a reference of another type or from another build, give null or a zeroed handle, which record nothing.
template <class T>
bool decode(ErlNifEnv* env, ERL_NIF_TERM term, T& out) {
    if constexpr (std::is_same_v<T, Term>) {
        out = {term};
        return true;
    } else if constexpr (std::is_same_v<T, bool>) {
        out = is_atom(env, term, "true");
        return out || is_atom(env, term, "false");
    } else if constexpr (std::is_same_v<T, double>) {
        return enif_get_double(env, term, &out);
    } else if constexpr (std::is_enum_v<T>) {
        uint32_t value = 0;
        if (!decode(env, term, value) || value > last_of(T{})) return false;
        out = static_cast<T>(value);
        return true;
    } else if constexpr (std::is_integral_v<T>) {
        std::conditional_t<std::is_signed_v<T>, ErlNifSInt64, ErlNifUInt64> wide = 0;
        if constexpr (std::is_signed_v<T>) {
            if (!enif_get_int64(env, term, &wide)) return false;
        } else {
            if (!enif_get_uint64(env, term, &wide)) return false;
        }
        out = static_cast<T>(wide);
        return std::in_range<T>(wide);
    } else if constexpr (Handle<T>) {
        T* held = nullptr;
        const bool fits = decode(env, term, held);
        out = held != nullptr ? *held : T{};
        return fits;
    } else {
        void* object = nullptr;
        const bool found = enif_get_resource(env, term, resource_type<std::remove_pointer_t<T>>, &object);
        out = found ? static_cast<T>(object) : nullptr;
        return found || enif_is_ref(env, term) || is_atom(env, term, "nil");
    }
}

/// A list may be of any length, so only a dirty NIF takes one.
template <class T>
bool decode(ErlNifEnv* env, ERL_NIF_TERM list, std::span<T>& out) {
    unsigned length = 0;
    if (!enif_get_list_length(env, list, &length)) return false;
    out = scratch<T>(env, length);
    for (T& item : out) {
        ERL_NIF_TERM head = 0;
        if (!enif_get_list_cell(env, list, &head, &list) || !decode(env, head, item)) return false;
    }
    return true;
}

inline Term encode(ErlNifEnv* /*env*/, Term term) { return term; }
inline Term encode(ErlNifEnv* env, bool value) { return atom(env, value ? "true" : "false"); }
inline Term encode(ErlNifEnv* env, uint32_t value) { return {enif_make_uint(env, value)}; }
inline Term encode(ErlNifEnv* env, uint64_t value) { return {enif_make_uint64(env, value)}; }
/// `nil` if it is not finite, for which Erlang has no term.
Term encode(ErlNifEnv* env, double value);
Term encode(ErlNifEnv* env, const char* text);
/// `:ok` or `{:error, reason}`.
Term encode(ErlNifEnv* env, pertoken_status status);
/// Frees `text`.
Term take_text(ErlNifEnv* env, char* text);

template <Handle T>
Term encode(ErlNifEnv* env, T handle) {
    return make_resource<T>(env, handle.id);
}

template <class... T>
Term tuple(ErlNifEnv* env, T... values) {
    const std::array terms{encode(env, values).raw...};
    return {enif_make_tuple_from_array(env, terms.data(), terms.size())};
}

/// `{:ok, value}` or `{:error, reason}`.
template <class T>
Term result(ErlNifEnv* env, pertoken_status status, T value) {
    return status == PERTOKEN_OK ? tuple(env, ok(env), value) : encode(env, status);
}

template <class MakeItem>
Term list(ErlNifEnv* env, size_t count, MakeItem item) {
    ERL_NIF_TERM made = enif_make_list(env, 0);
    while (count != 0) made = enif_make_list_cell(env, encode(env, item(--count)).raw, made);
    return {made};
}

/// Makes a map from alternating keys and values. The keys become atoms.
inline Term map(ErlNifEnv* env) { return {enif_make_new_map(env)}; }

template <class T, class... Rest>
Term map(ErlNifEnv* env, const char* key, T value, Rest... rest) {
    Term made = map(env, rest...);
    enif_make_map_put(env, made.raw, atom(env, key).raw, encode(env, value).raw, &made.raw);
    return made;
}

/// A parameter of type ErlNifEnv* takes no argument.
template <class Result, class... Parameters>
ERL_NIF_TERM call(Result (*function)(Parameters...), ErlNifEnv* env, const ERL_NIF_TERM* next) {
    const auto take = [&]<class T>(T& out) {
        if constexpr (std::is_same_v<T, ErlNifEnv*>) {
            out = env;
            return true;
        } else {
            return decode(env, *next++, out);
        }
    };
    std::tuple<Parameters...> arguments{};
    if (!std::apply([&](auto&... each) { return (take(each) && ...); }, arguments)) return enif_make_badarg(env);
    if constexpr (std::is_void_v<Result>) {
        std::apply(function, arguments);
        return ok(env).raw;
    } else {
        return encode(env, std::apply(function, arguments)).raw;
    }
}

template <class Result, class... Parameters>
constexpr unsigned arity_of(Result (*)(Parameters...)) {
    return (0U + ... + !std::is_same_v<Parameters, ErlNifEnv*>);
}

template <auto function>
ERL_NIF_TERM as_nif(ErlNifEnv* env, int /*count*/, const ERL_NIF_TERM* arguments) {
    return call(function, env, arguments);
}

/// Where a NIF runs: what may wait for the registry's lock or for the system, and what grows with its input, is kept
/// off the normal schedulers.
enum Scheduler : unsigned { normal = 0, waits = ERL_NIF_DIRTY_JOB_IO_BOUND, computes = ERL_NIF_DIRTY_JOB_CPU_BOUND };

template <auto function>
constexpr ErlNifFunc entry(const char* name, Scheduler scheduler = normal) {
    return {name, arity_of(function), as_nif<function>, scheduler};
}

}  // namespace ptk::nif
