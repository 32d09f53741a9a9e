#include <pertoken/pertoken.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pertoken/api/base.hpp>

#include "core/base/atomics.hpp"
#include "core/base/text.hpp"
#include "runtime/devices/device_api.hpp"
#include "runtime/metrics/counters.hpp"
#include "runtime/process/abi_structs.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/steps/steps.hpp"

using namespace ptk;
using namespace ptk::runtime;

static_assert(PERTOKEN_DETAIL_COUNT_END == max_counts);
static_assert(fixed_count_names[PERTOKEN_COUNT_BLOB_READS] == "blob_reads");

namespace {

/// Of the engine's own counts, by id.
constinit std::array<const char*, max_counts> registered_names{};

}  // namespace

pertoken_count_id pertoken_count_register(const char* name) {
    constexpr auto last_fixed = static_cast<uint32_t>(fixed_count_names.size() - 1);
    const std::array texts{text_or_empty(name)};
    if (texts[0].empty()) lose(Loss::invalid_argument);
    for (uint32_t id = 0; id <= last_fixed; ++id) {
        if (fixed_count_names[id] == texts[0]) return id;
    }
    const RegistryLock lock;
    if (!lock) return 0;
    const uint32_t index = intern(lock, {DefinitionType::count, {}, texts}, max_counts - 1 - last_fixed);
    if (index == 0) return 0;
    const char*& kept = registered_names[last_fixed + index];
    if (kept == nullptr) store_release(kept, strndup(name, truncated_text(texts[0]).size()));
    return last_fixed + index;
}

void pertoken_count(pertoken_count_id count, uint64_t amount) {
    if (!PERTOKEN_ON()) return;
    if (count >= max_counts) return lose(Loss::invalid_argument);
    // The command can give a count to the steps of --step-on only if it has a time.
    if (settings.step_on && count != 0 && pertoken_step_current().id == 0) [[unlikely]] {
        const Origin origin = pertoken_private_origin();
        return pertoken_private_count_for(&origin, count, amount);
    }
    pertoken::detail::slot_add(count, amount);
}

void pertoken_sync_wait_since(pertoken_ticks start) {
    if (!PERTOKEN_ON()) return;
    static constinit uint32_t site = 0;
    if (load_acquire(site) == 0) store_release(site, pertoken_site_register(PERTOKEN_LINE_SYNC, "wait", -1).id);
    pertoken_span_since({load_acquire(site)}, start, {});
}

const char* pertoken_count_name(pertoken_count_id count) {
    if (count == 0 || count >= max_counts) return nullptr;
    return count < fixed_count_names.size() ? fixed_count_names[count].data() : load_acquire(registered_names[count]);
}

pertoken_status pertoken_counts_read(pertoken_counts* out) {
    if (!was_ever_enabled()) return PERTOKEN_NEVER_ENABLED;
    pertoken_counts counts{};
    for (uint32_t id = 1, end = counts_in_use(); id < end; ++id) counts.values[id] = total_since_reset(id);
    return write_sized(counts, out) ? PERTOKEN_OK : PERTOKEN_INVALID_ARGUMENT;
}

pertoken_status pertoken_step_counts(pertoken_step step, pertoken_counts* out) {
    if (!was_ever_enabled()) return PERTOKEN_NEVER_ENABLED;
    pertoken_counts counts{};
    if (!read_step_counts(step.id, counts.values)) return PERTOKEN_UNAVAILABLE;
    return write_sized(counts, out) ? PERTOKEN_OK : PERTOKEN_INVALID_ARGUMENT;
}

void pertoken_counts_reset() {
    for (uint32_t id = 1, end = counts_in_use(); id < end; ++id) reset_slot(id);
}

char* pertoken_counts_summary(const pertoken_counts* counts, const char* label) {
    pertoken_counts shown{.size = sizeof shown};
    if (counts != nullptr && !read_sized(counts, shown)) return nullptr;
    Text line;
    line.printable(label != nullptr && *label != '\0' ? label : "pertoken").add(':');
    if (counts == nullptr && pertoken_counts_read(&shown) != PERTOKEN_OK) {
        return line.add(" counts were never enabled; set PERTOKEN=1 or call set_enabled(true)").take();
    }
    for (uint32_t id = 1; id < max_counts; ++id) {
        if (const char* name = pertoken_count_name(id))
            line.add(' ').printable(name).add('=').integer(shown.values[id]);
    }
    return line.take();
}

void pertoken_counts_print(const pertoken_counts* counts, const char* label) {
    const Undisturbed undisturbed;
    char* line = pertoken_counts_summary(counts, label);
    if (line != nullptr) std::fprintf(stderr, "%s\n", line);
    std::free(line);
}
