#include "common/symbols.hpp"

#include <cstdio>

#include "runtime/probe_api/probe_api.hpp"

namespace ptk::probe {
namespace {

constinit bool two_engines = false;

}  // namespace

void note_about_engine(const char* before, const char* after) {
    std::array<char, 256> text{};
    std::snprintf(text.data(), text.size(), "%s %s%s", before, engine_name, after);
    pertoken_detail_note(text.data());
}

bool engine_is_unique() { return !load_relaxed(two_engines); }

void found_second_engine() {
    if (__atomic_exchange_n(&two_engines, true, __ATOMIC_RELAXED)) return;
    note_about_engine("The program loaded two copies of",
                      ", and the probe stopped recording. Profile each engine in a process of its own.");
}

}  // namespace ptk::probe
