#include "trace/recording/chunk_decoder.hpp"

#include "trace/recording/fields.hpp"

namespace ptk::recording {
namespace {

/// Wide enough for Unix time, and narrow enough that the difference of two times never overflows.
constexpr int64_t farthest_ns = INT64_MAX / 2;

int64_t shifted(int64_t base_ns, int64_t by_ns) {
    int64_t time_ns = 0;
    if (__builtin_add_overflow(base_ns, by_ns, &time_ns) || time_ns > farthest_ns || time_ns < -farthest_ns) {
        malformed("a time is out of range");
    }
    return time_ns;
}

int64_t read_time(Decoder& in, int64_t base_ns) { return shifted(base_ns, unzigzag(in.number())); }
int64_t read_optional_time(Decoder& in, int64_t base_ns) { return in.number() != 0 ? read_time(in, base_ns) : no_time; }

uint32_t checked(uint64_t index, size_t size) {
    if (index >= size) malformed("an index is out of range");
    return static_cast<uint32_t>(index);
}

uint32_t read_optional_index(Decoder& in, size_t size) { return checked(in.number(), size + 1) - 1; }

/// Leaves the catalog as it was if the entry is malformed.
template <class Entry>
void read_entry(Decoder& in, std::vector<Entry>& entries, const Catalog& catalog, bool revisable) {
    const uint32_t index = checked(in.number(), entries.size() + 1);
    if (index < entries.size() && !revisable) malformed("an entry is defined twice");
    Entry entry;
    in(entry);
    if constexpr (requires { entry.process; }) checked(entry.process, catalog.processes.size());
    if (index == entries.size()) entries.emplace_back();
    entries[index] = std::move(entry);
}

}  // namespace

void ChunkDecoder::decode(std::string_view chunk) {
    Decoder in{chunk};
    std::array<uint64_t, column_count> sizes{};
    for (uint64_t& size : sizes) in(size);
    for (size_t i = 0; i < column_count; ++i) columns_[i] = Decoder{in.take(sizes[i])};
    while (columns_[catalog_column].left() != 0) read_catalog_message(columns_[catalog_column]);
    while (columns_[main_column].left() != 0) read_main_message(columns_[main_column]);
}

void ChunkDecoder::read_catalog_message(Decoder& in) {
    switch (static_cast<Message>(in.byte())) {
        case Message::process:
            return read_entry(in, catalog_.processes, catalog_, true);
        case Message::lane:
            return read_entry(in, catalog_.lanes, catalog_, true);
        case Message::track:
            return read_entry(in, catalog_.tracks, catalog_, false);
        case Message::site:
            return read_entry(in, catalog_.sites, catalog_, false);
        case Message::count:
            return read_entry(in, catalog_.counts, catalog_, false);
        case Message::unix_offset:
            catalog_.unix_offset_ns = read_time(in, 0);
            return;
        default:
            malformed("a catalog entry is of no known kind");
    }
}

void ChunkDecoder::read_main_message(Decoder& in) {
    switch (static_cast<Message>(in.byte())) {
        case Message::step:
            return read_step(in);
        case Message::unattributed:
            read_events(in, previous_ns_);
            return sink_.on_unattributed(catalog_, step_);
        case Message::summary: {
            Summary summary;
            in(summary);
            summary_ = std::move(summary);
            return;
        }
        case Message::end:
            ended_ = true;
            return;
        default:
            malformed("a message is of no known kind");
    }
}

void ChunkDecoder::read_step(Decoder& in) {
    in(step_);
    checked(step_.lane, catalog_.lanes.size());
    for (const CountValue& count : step_.counts) checked(count.count, catalog_.counts.size());
    step_.begin_ns = read_time(in, previous_ns_);
    step_.end_ns = read_time(in, step_.begin_ns);
    if (step_.end_ns < step_.begin_ns) malformed("a step ends before it begins");
    step_.ready_ns = read_optional_time(in, step_.begin_ns);
    previous_ns_ = step_.end_ns;
    read_events(in, step_.begin_ns);
    sink_.on_step(catalog_, step_);
}

void ChunkDecoder::read_events(Decoder& in, int64_t base_ns) {
    in(step_.shapes);
    step_.marks.clear();
    int64_t previous_ns = base_ns;
    for (size_t count = in.length(); count != 0; --count) {
        Mark& mark = step_.marks.emplace_back();
        in.choice(mark.kind, 256);
        previous_ns = mark.at_ns = read_time(in, previous_ns);
        mark.site = read_optional_index(in, catalog_.sites.size());
        in(mark.values[0], mark.values[1], mark.values[2]);
    }

    // Every event has a byte in this column, and two in the structure column.
    const size_t most = std::min(columns_[low_column].left(), columns_[structure_column].left() / 2);
    step_.events.resize(checked(in.number(), most + 1));
    step_.details.clear();
    previous_ns = base_ns;
    uint64_t site = 0;
    const size_t sites = catalog_.sites.size();
    const size_t tracks = catalog_.tracks.size();
    for (Event& event : step_.events) {
        site += static_cast<uint64_t>(unzigzag(columns_[site_column].number()));
        const uint64_t structure = columns_[structure_column].number();
        const uint64_t high = columns_[high_column].number();
        if (high >> 55 != 0) malformed("a time is out of range");
        event.site = checked(site, sites);
        event.track = checked(structure >> 3, tracks);
        event.flags = structure & 3;
        event.shape = read_optional_index(columns_[structure_column], step_.shapes.size());
        event.begin_ns = read_time(columns_[gap_column], previous_ns);
        event.end_ns = shifted(event.begin_ns, static_cast<int64_t>(high << 8 | columns_[low_column].byte()));
        event.detail = no_index;
        previous_ns = event.end_ns;
        if ((structure & 4) == 0) continue;
        event.detail = static_cast<uint32_t>(step_.details.size());
        step_.details.push_back(read_detail(event.begin_ns));
    }
}

EventDetail ChunkDecoder::read_detail(int64_t begin_ns) {
    Decoder& in = columns_[detail_column];
    EventDetail detail;
    detail.launch_ns = read_optional_time(in, begin_ns);
    detail.submit_ns = read_optional_time(in, detail.launch_ns != no_time ? detail.launch_ns : begin_ns);
    detail.launch_track = read_optional_index(in, catalog_.tracks.size());
    in(detail.item);
    return detail;
}

}  // namespace ptk::recording
