#include "trace/recording/chunk_decoder.hpp"

#include "trace/recording/fields.hpp"

namespace ptk::recording {
namespace {

int64_t read_optional_time(Decoder& in, int64_t base_ns) { return in.number() != 0 ? read_time(in, base_ns) : no_time; }

uint32_t read_optional_index(Decoder& in, size_t size) { return checked(in.number(), size + 1) - 1; }

}  // namespace

void ChunkDecoder::decode(std::string_view chunk) {
    Decoder in{chunk};
    std::vector<uint64_t> sizes;
    in(sizes);
    if (sizes.size() < barrier_column) malformed("a chunk has too few columns");
    has_newer_parts_ |= sizes.size() > column_count;
    sizes.resize(column_count);
    for (size_t i = 0; i < column_count; ++i) columns_[i] = Decoder{in.take(sizes[i])};
    for (const Column column : {catalog_column, main_column}) {
        for (Decoder& messages = columns_[column]; messages.left() != 0;) {
            Message kind{};
            messages.choice(kind, max_choices);
            Decoder fields{messages.take(messages.number())};
            const bool known = column == catalog_column ? names_.read(kind, fields) : read_message(kind, fields);
            has_newer_parts_ |= !known || fields.left() != 0;
        }
    }
}

bool ChunkDecoder::read_message(Message kind, Decoder& in) {
    switch (kind) {
        case Message::step:
            read_step(in);
            return true;
        case Message::unattributed:
            read_events(in, previous_ns_);
            sink_.on_unattributed(catalog(), step_);
            return true;
        case Message::summary:
            summary_ = in.take(in.left());
            return true;
        case Message::end:
            ended_ = true;
            return true;
        default:
            return false;
    }
}

Summary ChunkDecoder::read_summary() {
    Summary summary;
    if (summary_.empty()) return summary;
    Decoder in{summary_};
    in(summary);
    has_newer_parts_ |= in.left() != 0;
    return summary;
}

void ChunkDecoder::read_step(Decoder& in) {
    in(step_);
    checked(step_.lane, catalog().lanes.size());
    for (CountValue& count : step_.counts) count.count = names_.count(count.count);
    if (index_of(step_.phase) >= phase_count) {
        step_.phase = Phase::other;
        has_newer_parts_ = true;
    }
    step_.begin_ns = read_time(in, previous_ns_);
    step_.end_ns = read_time(in, step_.begin_ns);
    if (step_.end_ns < step_.begin_ns) malformed("a step ends before it begins");
    step_.ready_ns = read_optional_time(in, step_.begin_ns);
    previous_ns_ = step_.end_ns;
    read_events(in, step_.begin_ns);
    sink_.on_step(catalog(), step_);
}

void ChunkDecoder::read_events(Decoder& in, int64_t base_ns) {
    in(step_.shapes);
    step_.marks.clear();
    int64_t previous_ns = base_ns;
    for (size_t left = in.length(limits::step_events); left != 0; --left) {
        Mark& mark = step_.marks.emplace_back();
        in.choice(mark.kind, max_choices);
        previous_ns = mark.at_ns = read_time(in, previous_ns);
        mark.site = read_optional_index(in, catalog().sites.size());
        in(mark.values[0], mark.values[1], mark.values[2]);
    }

    // Every event has a byte in this column, and two in the structure column.
    const size_t most = std::min(columns_[low_column].left(), columns_[structure_column].left() / 2);
    const uint64_t count = in.number();
    if (count > most) malformed("a list is longer than its column");
    limits::step_events.check(count);
    step_.events.resize(count);
    step_.details.clear();
    previous_ns = base_ns;
    uint64_t site = 0;
    const size_t sites = catalog().sites.size();
    const size_t tracks = catalog().tracks.size();
    for (Event& event : step_.events) {
        site += static_cast<uint64_t>(unzigzag(columns_[site_column].number()));
        const uint64_t structure = columns_[structure_column].number();
        const uint64_t high = columns_[high_column].number();
        if (high >> 55 != 0) malformed("a time is out of range");
        event.site = checked(site, sites);
        event.track = checked(structure >> 3, tracks);
        event.flags = structure & 3;
        Decoder& shares = columns_[barrier_column];
        event.barrier_share = shares.left() != 0 ? std::min<uint8_t>(shares.byte(), barrier_parts + 1) : 0;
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
    detail.launch_track = read_optional_index(in, catalog().tracks.size());
    in(detail.item);
    return detail;
}

}  // namespace ptk::recording
