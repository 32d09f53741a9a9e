#include "mlx/engine_abi.hpp"

#include <cstdio>
#include <string_view>

#include "common/symbols.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::mlx {
namespace {

constinit probe::Imported<const char*()> engine_version{"_ZN3mlx4core7versionEv"};

bool check_layout() {
    if (!sees_inner_calls) {
        pertoken_detail_note("On macOS, pertoken sees MLX's evals and waits, but no primitives, reads or allocations.");
        return false;
    }
    const std::string_view found = version();
    // A build from between two releases has more after its number.
    const bool is_release = found.find_first_not_of("0123456789.") == std::string_view::npos;
    if (found == "0.31.2" || (found.starts_with("0.32.") && is_release)) return true;
    std::array<char, 256> note{};
    std::snprintf(
        note.data(), note.size(),
        "pertoken does not know the insides of MLX %.40s, so it saw evals and waits, but no primitives, reads "
        "or allocations. It knows 0.31.2 and 0.32.",
        found.data());
    pertoken_detail_note(note.data());
    return false;
}

}  // namespace

const char* version() {
    const char* text = engine_version();
    return text != nullptr ? text : "";
}

bool has_known_layout() {
    enum class Answer : uint8_t { none, yes, no };
    static constinit uint8_t answer = 0;
    if (load_relaxed(answer) == index_of(Answer::none))
        store_relaxed(answer, static_cast<uint8_t>(check_layout() ? Answer::yes : Answer::no));
    return load_relaxed(answer) == index_of(Answer::yes);
}

}  // namespace ptk::mlx
