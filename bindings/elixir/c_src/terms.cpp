#include "terms.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace ptk::nif {

/// C text cannot hold a NUL, so one becomes U+FFFD.
bool decode(ErlNifEnv* env, ERL_NIF_TERM term, const char*& out) {
    // This is more than the runtime keeps, so a long text is cut by the runtime, which counts the loss.
    constexpr size_t most_bytes = 2048;
    constexpr std::string_view replacement = "\xef\xbf\xbd";
    ErlNifBinary binary;
    if (!enif_inspect_binary(env, term, &binary)) return false;
    const std::string_view text{reinterpret_cast<const char*>(binary.data), std::min(binary.size, most_bytes)};
    const auto nuls = static_cast<size_t>(std::ranges::count(text, '\0'));
    char* next = scratch<char>(env, text.size() + nuls * replacement.size() + 1).data();
    out = next;
    for (const char& byte : text) {
        next = std::ranges::copy(byte != '\0' ? std::string_view{&byte, 1} : replacement, next).out;
    }
    *next = '\0';
    return true;
}

bool decode(ErlNifEnv* env, ERL_NIF_TERM term, pertoken_label& out) {
    int arity = 0;
    const ERL_NIF_TERM* pair = nullptr;
    return enif_get_tuple(env, term, &arity, &pair) && arity == 2 && decode(env, pair[0], out.name) &&
           decode(env, pair[1], out.value);
}

Term encode(ErlNifEnv* env, double value) {
    return std::isfinite(value) ? Term{enif_make_double(env, value)} : nil(env);
}

Term encode(ErlNifEnv* env, const char* text) {
    const std::string_view bytes = text != nullptr ? text : "";
    Term made{};
    std::ranges::copy(bytes, enif_make_new_binary(env, bytes.size(), &made.raw));
    return made;
}

Term encode(ErlNifEnv* env, pertoken_status status) {
    constexpr std::array reasons{"ok",         "invalid_argument", "unavailable",
                                 "name_clash", "limit_reached",    "not_initialized"};
    static_assert(reasons.size() == PERTOKEN_NEVER_ENABLED + 1);
    if (status == PERTOKEN_OK) return ok(env);
    const size_t index = static_cast<size_t>(status) < reasons.size() ? status : PERTOKEN_UNAVAILABLE;
    return tuple(env, atom(env, "error"), atom(env, reasons[index]));
}

Term take_text(ErlNifEnv* env, char* text) {
    const Term copy = encode(env, text);
    pertoken_text_free(text);
    return copy;
}

}  // namespace ptk::nif
