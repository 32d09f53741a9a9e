#include <pertoken/pertoken.h>

#include <algorithm>
#include <array>

#include "core/metrics/metric_json.hpp"
#include "runtime/metrics/json_cursor.hpp"
#include "runtime/metrics/snapshots.hpp"
#include "runtime/process/abi_structs.hpp"
#include "runtime/reads/trackers.hpp"

using namespace ptk;
using namespace ptk::runtime;

namespace {

constexpr ReadTable no_table{.name = ""};

const ReadTable& table_of(const pertoken_read_table* table) {
    return table != nullptr ? *reinterpret_cast<const ReadTable*>(table) : no_table;
}

bool read_cell(const pertoken_read_cell* given, ReadCell& out) {
    pertoken_read_cell c{};
    if (!read_sized(given, c)) return false;
    out = {c.requested_reads, c.requested_bytes, c.completed_reads, c.failed_reads,
           c.read_bytes,      c.read_ns,         c.longest_read_ns};
    return true;
}

pertoken_status write_cell(const ReadCell& c, pertoken_read_cell* out) {
    const pertoken_read_cell cell{
        0,         c.requested_reads, c.requested_bytes, c.completed_reads, c.failed_reads, c.read_bytes,
        c.read_ns, c.longest_read_ns};
    return write_sized(cell, out) ? PERTOKEN_OK : PERTOKEN_INVALID_ARGUMENT;
}

bool parse_field(JsonCursor& json, std::string_view key, ReadCell& cell) {
    const auto* field = std::ranges::find(read_fields, key, &ReadField::name);
    return field != read_fields.end() ? json.integer(cell.*field->member) : json.skip();
}

bool parse_index(JsonCursor& json, std::span<const std::string_view> names, uint64_t& index) {
    Text name;
    if (!json.string(name)) return false;
    index = static_cast<uint64_t>(std::ranges::find(names, name.view()) - names.begin());
    return true;
}

bool parse_cell_of(JsonCursor& json, const ReadTable& table) {
    ReadCell cell;
    uint64_t layer = UINT64_MAX;
    uint64_t kind = UINT64_MAX;
    uint64_t source = UINT64_MAX;
    const bool is_object = json.object([&](std::string_view key) {
        if (key == "layer") return json.integer(layer);
        if (key == "kind") return parse_index(json, table.kinds, kind);
        if (key == "source") return parse_index(json, read_source_names, source);
        return parse_field(json, key, cell);
    });
    if (!is_object || layer >= table.layers || kind >= table.kinds.size() || source >= read_source_count) return false;
    table.cells[table.index(layer, kind, source)] += cell;
    return true;
}

/// Keys come in any order, so one pass finds the shape and another fills the cells.
bool parse_table(const char* text, MetricSet& set) {
    Arena arena;
    Text name;
    uint64_t layers = 0;
    std::array<std::string_view, max_read_kinds> kinds;
    size_t kind_count = 0;
    JsonCursor json{text};
    const auto parse_kind = [&] {
        Text kind;
        if (kind_count == kinds.size() || !json.string(kind)) return false;
        kinds[kind_count++] = arena.copy(kind.view());
        return true;
    };
    const bool is_object = json.object([&](std::string_view key) {
        if (key == "name") return json.string(name);
        if (key == "layers") return json.integer(layers);
        return key == "kinds" ? json.array(parse_kind) : json.skip();
    });
    if (!is_object || !json.at_end() || !is_read_shape(layers, kind_count) || arena.failed()) return false;
    const ReadTable* table = set.add_reads({name.view(), static_cast<uint32_t>(layers), {kinds.data(), kind_count}});
    json = JsonCursor{text};
    return table != nullptr && json.object([&](std::string_view key) {
        return key == "cells" ? json.array([&] { return parse_cell_of(json, *table); }) : json.skip();
    });
}

}  // namespace

pertoken_snapshot* pertoken_read_tracker_snapshot(pertoken_read_tracker tracker) {
    pertoken_snapshot* snapshot = new_snapshot();
    const Tracker* found = find_tracker(tracker);
    if (snapshot == nullptr || found == nullptr) return snapshot;
    const ReadTable* table = snapshot->set().add_reads(found->shape);
    if (SegmentTotals totals; table != nullptr && locate_threads(totals)) {
        totals.add_reads(found->slot, table->cells);
    } else {
        snapshot->set().fail();
    }
    return seal(snapshot);
}

const pertoken_read_table* pertoken_snapshot_read_table(const pertoken_snapshot* snapshot, size_t index) {
    if (snapshot == nullptr || index >= snapshot->set().reads().size()) return nullptr;
    return reinterpret_cast<const pertoken_read_table*>(&snapshot->set().reads()[index]);
}

const char* pertoken_read_table_name(const pertoken_read_table* table) { return table_of(table).name.data(); }
uint32_t pertoken_read_table_layers(const pertoken_read_table* table) { return table_of(table).layers; }

const char* pertoken_read_table_kind(const pertoken_read_table* table, uint32_t kind) {
    return kind < table_of(table).kinds.size() ? table_of(table).kinds[kind].data() : nullptr;
}

pertoken_status pertoken_read_table_total(const pertoken_read_table* table, int64_t layer, int64_t kind, int64_t source,
                                          pertoken_read_cell* out) {
    const ReadTable& cells = table_of(table);
    const auto fits = [](int64_t index, size_t size) {
        return index == PERTOKEN_ALL || static_cast<uint64_t>(index) < size;
    };
    if (!fits(layer, cells.layers) || !fits(kind, cells.kinds.size()) || !fits(source, read_source_count)) {
        return PERTOKEN_INVALID_ARGUMENT;
    }
    return write_cell(cells.total(layer, kind, source), out);
}

pertoken_status pertoken_read_cell_add(pertoken_read_cell* cell, const pertoken_read_cell* other) {
    ReadCell sum;
    ReadCell more;
    if (!read_cell(cell, sum) || !read_cell(other, more)) return PERTOKEN_INVALID_ARGUMENT;
    return write_cell(sum += more, cell);
}

char* pertoken_read_cell_json(const pertoken_read_cell* cell) {
    ReadCell fields;
    if (!read_cell(cell, fields)) return nullptr;
    Text text;
    write_json(text, fields);
    return text.take();
}

char* pertoken_read_table_json(const pertoken_read_table* table) {
    Text text;
    write_json(text, table_of(table));
    return text.take();
}

pertoken_status pertoken_read_cell_parse(const char* json, pertoken_read_cell* out) {
    ReadCell cell;
    JsonCursor cursor{json != nullptr ? json : ""};
    if (!cursor.object([&](std::string_view key) { return parse_field(cursor, key, cell); }) || !cursor.at_end()) {
        return PERTOKEN_INVALID_ARGUMENT;
    }
    return write_cell(cell, out);
}

pertoken_status pertoken_read_table_parse(const char* json, pertoken_snapshot** out) {
    if (json == nullptr || out == nullptr) return PERTOKEN_INVALID_ARGUMENT;
    pertoken_snapshot* snapshot = new_snapshot();
    if (snapshot == nullptr) return PERTOKEN_UNAVAILABLE;
    if (!parse_table(json, snapshot->set())) {
        pertoken_snapshot_release(snapshot);
        return PERTOKEN_INVALID_ARGUMENT;
    }
    *out = snapshot;
    return PERTOKEN_OK;
}
