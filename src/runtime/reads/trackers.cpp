#include "runtime/reads/trackers.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "core/base/arena.hpp"
#include "runtime/metrics/registry.hpp"
#include "runtime/probe_api/probe_api.hpp"
#include "runtime/process/abi_structs.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/segment/threads.hpp"

namespace ptk::runtime {

constinit std::array<Tracker*, max_trackers + 1> trackers{};

namespace {

constexpr std::array<const char*, 3> default_kinds{"gate", "up", "down"};
constexpr std::array event_names{read_site_name, wait_site_name, use_site_name};

constinit uint32_t tracker_count = 0;
constinit size_t named_cells = 0;

/// A tracker with the texts that it refers to.
struct OwnedTracker : Tracker {
    Arena arena;
};

Tracker* make_tracker(const ReadTable& shape, uint32_t slot) {
    void* memory = std::malloc(sizeof(OwnedTracker));
    if (memory == nullptr) return nullptr;
    auto* tracker = new (memory) OwnedTracker{};
    const std::span<std::string_view> kinds = tracker->arena.copy(shape.kinds);
    for (std::string_view& kind : kinds) kind = tracker->arena.copy(kind);
    tracker->shape = {tracker->arena.copy(shape.name), shape.layers, kinds};
    tracker->slot = slot;
    tracker->sites = tracker->arena.make<uint32_t>(shape.cell_count() * event_names.size()).data();
    if (!tracker->arena.failed()) return tracker;
    tracker->~OwnedTracker();
    std::free(memory);
    return nullptr;
}

bool export_tracker(const RegistryLock& lock, const ReadTable& shape, uint32_t slot) {
    const std::array<int64_t, 2> numbers{slot, shape.layers};
    std::array<std::string_view, max_read_kinds + 1> texts{shape.name};
    std::ranges::copy(shape.kinds, texts.begin() + 1);
    if (define(lock, {DefinitionType::read_tracker, numbers, {texts.data(), shape.kinds.size() + 1}}, max_trackers) ==
        0) {
        return false;
    }
    named_cells += shape.cell_count();
    return true;
}

pertoken_status add_tracker(const RegistryLock& lock, const ReadTable& shape, pertoken_read_tracker& out) {
    const bool is_named = !shape.name.empty();
    if (tracker_count == max_trackers || (is_named && named_cells + shape.cell_count() > max_named_read_cells)) {
        lose(Loss::table_full);
        return PERTOKEN_LIMIT_REACHED;
    }
    const uint32_t slot = allocate_slots(lock, 1);
    if (slot == 0 || (is_named && !export_tracker(lock, shape, slot))) return PERTOKEN_LIMIT_REACHED;
    Tracker* tracker = make_tracker(shape, slot);
    if (tracker == nullptr) {
        lose(Loss::table_full);
        return PERTOKEN_UNAVAILABLE;
    }
    out.id = ++tracker_count;
    store_release(trackers[out.id], tracker);
    return PERTOKEN_OK;
}

}  // namespace

pertoken_site site_of(const Tracker& tracker, size_t cell, ReadEvent event) {
    uint32_t& cached = tracker.sites[cell * event_names.size() + index_of(event)];
    if (const uint32_t id = load_acquire(cached); id != 0) return {id};
    const ReadTable& shape = tracker.shape;
    const SiteFields fields{.line = Line::read,
                            .name = event_names[index_of(event)],
                            .tensor = shape.kinds[cell / read_source_count % shape.kinds.size()],
                            .weight = shape.name,
                            .type = event != ReadEvent::use ? read_source_names[cell % read_source_count] : "",
                            .layer = static_cast<int32_t>(cell / read_source_count / shape.kinds.size())};
    const pertoken_site site = pertoken_private_site_register(&fields);
    store_release(cached, site.id);
    return site;
}

}  // namespace ptk::runtime

using namespace ptk;
using namespace ptk::runtime;

pertoken_status pertoken_read_tracker_register(const pertoken_read_tracker_spec* spec, pertoken_read_tracker* out) {
    const RegistryLock lock;
    if (out != nullptr) *out = {};
    if (!lock) return PERTOKEN_UNAVAILABLE;
    pertoken_read_tracker_spec given{};
    if (out == nullptr || !read_sized(spec, given) || (given.kinds == nullptr && given.kind_count != 0)) {
        return refuse(lock, PERTOKEN_INVALID_ARGUMENT, "", "an argument is null, or its size is not set");
    }
    const std::string_view name = truncated_text(text_or_empty(given.name));
    const auto names = given.kind_count != 0 ? std::span{given.kinds, given.kind_count} : default_kinds;
    if (!is_read_shape(given.layers, names.size())) {
        return refuse(lock, PERTOKEN_INVALID_ARGUMENT, name, "a read tracker has up to 64 kinds and 1 to 65536 cells");
    }
    std::array<std::string_view, max_read_kinds> kinds;
    for (size_t i = 0; i < names.size(); ++i) {
        kinds[i] = truncated_text(text_or_empty(names[i]));
        if (kinds[i].empty() || std::count(kinds.begin(), kinds.begin() + i, kinds[i]) != 0) {
            return refuse(lock, PERTOKEN_INVALID_ARGUMENT, name, "each kind of read needs a name of its own");
        }
    }
    const ReadTable shape{name, given.layers, {kinds.data(), names.size()}};
    for (uint32_t id = 1; id <= tracker_count && !name.empty(); ++id) {
        const ReadTable& known = trackers[id]->shape;
        if (known.name != name) continue;
        if (known.layers != shape.layers || !std::ranges::equal(known.kinds, shape.kinds)) {
            return refuse(lock, PERTOKEN_NAME_CLASH, name, "a read tracker with other layers or kinds has that name");
        }
        out->id = id;
        return PERTOKEN_OK;
    }
    return add_tracker(lock, shape, *out);
}

pertoken_status pertoken_read_tracker_use(pertoken_read_tracker tracker, uint32_t layer, uint32_t kind, int64_t item,
                                          bool hit) {
    const Tracker* found = find_tracker(tracker);
    if (found == nullptr || layer >= found->shape.layers || kind >= found->shape.kinds.size()) {
        if (tracker.id != 0) lose(Loss::invalid_argument);
        return PERTOKEN_INVALID_ARGUMENT;
    }
    if (!PERTOKEN_ON()) return PERTOKEN_OK;
    const MarkFields mark{.kind = MarkKind::item_used,
                          .site = site_of(*found, found->shape.index(layer, kind, 0), ReadEvent::use),
                          .values = {item, hit}};
    pertoken_private_record_mark(&mark);
    return PERTOKEN_OK;
}
