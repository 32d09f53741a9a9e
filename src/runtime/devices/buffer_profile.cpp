// The profile of one command buffer, made in process.
#include <pertoken/pertoken.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "core/base/text.hpp"
#include "core/segment/records.hpp"
#include "runtime/devices/queues.hpp"
#include "runtime/segment/table.hpp"

using namespace ptk;
using namespace ptk::runtime;

namespace {

constexpr std::string_view gap_label = "gap between ops";
constexpr size_t widest_name = 48;

struct Row {
    std::string_view name;
    uint64_t count;
    uint64_t device_ns;
};

template <class T>
struct Owned : Vec<T> {
    Owned() = default;
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() { this->release(); }
};

/// Fills `names` by site index. They are valid while `lock` is held.
bool read_site_names(const RegistryLock& lock, Vec<std::string_view>& names) {
    if (!names.resize(defined(DefinitionType::site) + 1)) return false;
    for_each_definition(table_bytes(lock), [&](const Definition& each) {
        if (each.type() == DefinitionType::site) names[each.id()] = each.text(0);
    });
    return true;
}

std::string_view name_of_op(const pertoken_buffer_times& times, size_t op, const Vec<std::string_view>& site_names) {
    std::string_view name;
    if (times.names != nullptr) {
        name = text_or_empty(times.names[op]);
    } else if (const uint32_t index = site_index(times.sites[op].id); index < site_names.size()) {
        name = site_names[index];
    }
    return name.empty() ? "(unnamed)" : name;
}

void merge_by_name(Vec<Row>& rows) {
    std::ranges::sort(rows, {}, &Row::name);
    size_t merged = 0;
    for (const Row row : rows) {
        if (merged == 0 || rows[merged - 1].name != row.name) rows[merged++] = {row.name, 0, 0};
        rows[merged - 1].count += row.count;
        rows[merged - 1].device_ns += row.device_ns;
    }
    rows.truncate(merged);
    std::ranges::sort(rows, [](const Row& a, const Row& b) {
        return a.device_ns != b.device_ns ? a.device_ns > b.device_ns : a.name < b.name;
    });
}

size_t characters(std::string_view text) {
    return static_cast<size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

void pad(Text& text, size_t used, size_t width) {
    for (; used < width; ++used) text.add(' ');
}

/// `thousandths` as a number with `places` decimals, at most 3.
void add_fixed(Text& text, uint128 thousandths, unsigned places) {
    const unsigned unit = places == 3 ? 1 : 100;
    const uint128 rounded = (thousandths + unit / 2) / unit;
    const unsigned one = 1000 / unit;
    text.integer(rounded / one).add('.');
    for (unsigned digit = one / 10; digit != 0; digit /= 10) text.integer(rounded / digit % 10);
}

void add_ms(Text& text, uint64_t ns) { add_fixed(text, (uint128{ns} + 500) / 1000, 3); }

/// Lays out the lines of the table.
class Table {
public:
    Table(Text& text, std::span<const Row> rows, uint64_t busy_ns, bool has_times)
        : text_(text), busy_ns_(busy_ns), has_times_(has_times) {
        for (const Row& row : rows) {
            cell_.printable(row.name);
            name_width_ = std::clamp(characters(cell_.view()), name_width_, widest_name);
            cell_.clear();
        }
        add_name("op");
        text_.add("    count   device ms  % of busy\n");
    }

    void add(const Row& row) {
        add_name(row.name);
        if (row.count != 0) cell_.integer(row.count);
        add_cell(9);
        if (has_times_) add_ms(cell_, row.device_ns);
        add_cell(12, "-");
        if (has_times_ && busy_ns_ != 0) add_fixed(cell_, uint128{row.device_ns} * 100'000 / busy_ns_, 1);
        add_cell(11, "-");
        text_.add('\n');
    }

private:
    void add_name(std::string_view name) {
        text_.add(cell_.printable(name).view());
        pad(text_, characters(cell_.view()), name_width_);
        cell_.clear();
    }
    void add_cell(size_t width, std::string_view otherwise = "") {
        const std::string_view shown = cell_.view().empty() ? otherwise : cell_.view();
        pad(text_.add(' '), shown.size() + 1, width);
        text_.add(shown);
        cell_.clear();
    }

    Text& text_;
    Text cell_;
    uint64_t busy_ns_;
    bool has_times_;
    size_t name_width_ = gap_label.size();
};

void describe(const pertoken_profile& profile, std::span<const Row> rows, bool has_times, Text& text) {
    if (rows.empty()) {
        text.add("no samples: a profile needs the ops' names, and two ticks for each\n");
        return;
    }
    if (has_times) {
        add_ms(text.add("op "), profile.op_ns);
    }
    text.add(has_times ? " ms, " : "op not measured, ");
    if (has_times || profile.busy_ns != 0) {
        add_ms(text.add("busy "), profile.busy_ns);
        text.add(" ms");
    } else {
        text.add("busy not measured");
    }
    if (profile.invalid_pairs != 0) text.add(", invalid samples: ").integer(profile.invalid_pairs);
    Table table{text.add('\n'), rows, profile.busy_ns, has_times};
    for (const Row& row : rows) table.add(row);
    table.add({gap_label, 0, profile.gap_ns});
}

/// Packs the profile, its rows and all their text into one allocation, so that one free() releases it.
pertoken_profile* pack(pertoken_profile profile, std::span<const Row> rows, const Text& text) {
    size_t bytes = sizeof(profile) + rows.size() * sizeof(pertoken_profile_row) + text.view().size() + 1;
    for (const Row& row : rows) bytes += row.name.size() + 1;
    auto* packed = static_cast<pertoken_profile*>(text.failed() ? nullptr : std::malloc(bytes));
    if (packed == nullptr) return nullptr;
    auto* packed_rows = reinterpret_cast<pertoken_profile_row*>(packed + 1);
    char* next = reinterpret_cast<char*>(packed_rows + rows.size());
    const auto keep = [&next](std::string_view kept) {
        const char* copy = next;
        next = std::ranges::copy(kept, next).out;
        *next++ = '\0';
        return copy;
    };
    for (size_t i = 0; i < rows.size(); ++i) packed_rows[i] = {keep(rows[i].name), rows[i].count, rows[i].device_ns};
    profile.row_count = rows.size();
    profile.rows = packed_rows;
    profile.text = keep(text.view());
    return new (packed) pertoken_profile{profile};
}

pertoken_profile* make_profile(const pertoken_buffer_times& times, const Vec<std::string_view>& site_names) {
    const BufferTimeline timeline = timeline_of(times);
    Owned<Row> rows;
    Owned<HostSpan> spans;
    if (!rows.resize(timeline.ops()) || !spans.resize(timeline.ops())) return nullptr;
    for (size_t op = 0; op < timeline.ops(); ++op) {
        if (timeline.is_valid(op)) spans[op] = timeline.offsets(op);
        rows[op] = {name_of_op(times, op, site_names), 1, static_cast<uint64_t>(spans[op].end_ns - spans[op].begin_ns)};
    }
    merge_by_name(rows);

    pertoken_profile profile{.op_ns = static_cast<uint64_t>(covered_ns(spans.span())),
                             .busy_ns = std::max(times.busy_ns, static_cast<uint64_t>(timeline.span_ns())),
                             .invalid_pairs = timeline.invalid_ops()};
    if (timeline.has_times()) profile.gap_ns = profile.busy_ns - profile.op_ns;
    Text text;
    describe(profile, rows.span(), timeline.has_times(), text);
    return pack(profile, rows.span(), text);
}

}  // namespace

bool pertoken_profile_wanted() {
    ensure_started();
    return settings.profile;
}

pertoken_profile* pertoken_profile_create(const pertoken_buffer_times* times) {
    pertoken_buffer_times checked{};
    if (!read_buffer_times(times, checked)) return nullptr;
    Owned<std::string_view> site_names;
    if (checked.names != nullptr || checked.op_count == 0) return make_profile(checked, site_names);
    const RegistryLock lock;
    return lock && read_site_names(lock, site_names) ? make_profile(checked, site_names) : nullptr;
}

void pertoken_profile_free(pertoken_profile* profile) { std::free(profile); }
