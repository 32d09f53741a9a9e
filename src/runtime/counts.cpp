#include <pertoken/pertoken.h>

#include <array>
#include <pertoken/api/base.hpp>

#include "runtime/table.hpp"

using namespace ptk;
using namespace ptk::runtime;

static_assert(PERTOKEN_DETAIL_COUNT_END == max_counts);
static_assert(fixed_count_names[PERTOKEN_COUNT_BLOB_READS] == "blob_reads");

pertoken_count_id pertoken_count_register(const char* name) {
    constexpr auto last_fixed = static_cast<uint32_t>(fixed_count_names.size() - 1);
    const std::array texts{text_or_empty(name)};
    if (texts[0].empty()) lose(Loss::invalid_argument);
    for (uint32_t id = 0; id <= last_fixed; ++id) {
        if (fixed_count_names[id] == texts[0]) return id;
    }
    const RegistryLock lock;
    const uint32_t index = intern(lock, {DefinitionType::count, {}, texts}, max_counts - 1 - last_fixed);
    return index != 0 ? last_fixed + index : 0;
}

void pertoken_count(pertoken_count_id count, uint64_t amount) {
    if (!PERTOKEN_ON()) return;
    if (count < max_counts) {
        pertoken::detail::slot_add(count, amount);
    } else {
        lose(Loss::invalid_argument);
    }
}
