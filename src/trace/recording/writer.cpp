#include "trace/recording/writer.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>

#include "trace/limits.hpp"
#include "trace/recording/fields.hpp"

namespace ptk {

using namespace recording;

namespace {

/// Small enough that a cut loses little, and large enough that the columns compress well.
constexpr size_t events_per_chunk = 8192;
/// Each chunk costs zstd a fresh start, so a longer file has larger ones: about an eighth of what is there already.
constexpr size_t file_bytes_per_chunk_event = 16;
constexpr size_t most_events_per_chunk = 1 << 17;
constexpr size_t main_bytes_per_chunk = 64 << 10;

void put_little_endian(char* out, size_t value) {
    for (size_t i = 0; i < sizeof(uint32_t); ++i) out[i] = static_cast<char>(value >> (8 * i));
}

void put_time(Encoder& out, int64_t time_ns, int64_t base_ns) {
    out(time_ns != no_time);
    if (time_ns != no_time) out(time_ns - base_ns);
}

uint64_t plus_one(uint32_t index) { return static_cast<uint32_t>(index + 1); }

void put_detail(Encoder& out, const EventDetail& detail, int64_t begin_ns) {
    put_time(out, detail.launch_ns, begin_ns);
    put_time(out, detail.submit_ns, detail.launch_ns != no_time ? detail.launch_ns : begin_ns);
    out(plus_one(detail.launch_track), detail.item);
}

std::string file_header() {
    std::string header{magic};
    header.resize(header_bytes);
    put_little_endian(header.data() + magic.size(), version);
    return header;
}

}  // namespace

Replacement start_recording(const std::string& path) { return Replacement{path, file_header()}; }

std::optional<Replacement> start_new_recording(const std::string& path) {
    return Replacement::of_nothing(path, file_header());
}

RecordingWriter::RecordingWriter(File file) : file_(std::move(file)), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    if (compressor_ == nullptr) throw std::bad_alloc{};
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
    if (file_.position() == 0) file_.write(file_header());
    written_.counts.clear();
}

void RecordingWriter::put_message(Column column, Message kind) {
    columns_[column](index_of(kind), message_.bytes());
    message_.clear();
}

void RecordingWriter::flush_if_full(const Catalog& catalog) {
    catalog_ = &catalog;
    const size_t most_events =
        std::clamp<size_t>(bytes_written() / file_bytes_per_chunk_event, events_per_chunk, most_events_per_chunk);
    if (columns_[low_column].bytes().size() >= most_events ||
        columns_[main_column].bytes().size() >= main_bytes_per_chunk) {
        flush();
    }
}

void RecordingWriter::on_step(const Catalog& catalog, const Step& step) {
    flush_if_full(catalog);
    message_(step, step.begin_ns - previous_ns_, step.end_ns - step.begin_ns);
    put_time(message_, step.ready_ns, step.begin_ns);
    previous_ns_ = step.end_ns;
    put_events(step, step.begin_ns);
    put_message(main_column, Message::step);
}

void RecordingWriter::on_unattributed(const Catalog& catalog, const EventSet& events) {
    flush_if_full(catalog);
    put_events(events, previous_ns_);
    put_message(main_column, Message::unattributed);
}

void RecordingWriter::on_summary(const Catalog& catalog, const Summary& summary) {
    flush_if_full(catalog);
    message_(summary);
    put_message(main_column, Message::summary);
}

void RecordingWriter::put_events(const EventSet& events, int64_t base_ns) {
    Encoder& out = message_;
    out(events.shapes, events.marks.size());
    int64_t previous_ns = base_ns;
    for (const Mark& mark : events.marks) {
        out(index_of(mark.kind), mark.at_ns - previous_ns, plus_one(mark.site), mark.values[0], mark.values[1],
            mark.values[2]);
        previous_ns = mark.at_ns;
    }
    out(events.events.size());
    // In batches, so that the room that the worst case needs stays in the cache.
    constexpr size_t batch = 256;
    Event previous{.end_ns = base_ns};
    for (size_t first = 0; first < events.events.size(); first += batch) {
        const auto some = std::span{events.events}.subspan(first, std::min(batch, events.events.size() - first));
        put_event_columns(some, previous);
        previous = some.back();
    }
    if (events.details.empty()) return;
    for (const Event& event : events.events) {
        if (event.detail != no_index) put_detail(columns_[detail_column], events.details[event.detail], event.begin_ns);
    }
}

void RecordingWriter::put_event_columns(std::span<const Event> events, const Event& before) {
    const size_t room = events.size() * max_varint_bytes;
    char* sites = columns_[site_column].room_for(room);
    char* structures = columns_[structure_column].room_for(2 * room);
    char* gaps = columns_[gap_column].room_for(room);
    char* lows = columns_[low_column].room_for(events.size());
    char* highs = columns_[high_column].room_for(room);
    char* shares = columns_[barrier_column].room_for(events.size());
    int64_t previous_site = before.site;
    int64_t previous_ns = before.end_ns;
    for (const Event& event : events) {
        const auto duration_ns = static_cast<uint64_t>(event.end_ns - event.begin_ns);
        const uint64_t structure =
            uint64_t{event.track} << 3 | uint64_t{event.detail != no_index} << 2 | (event.flags & 3U);
        sites = put_varint(sites, zigzag(event.site - previous_site));
        structures = put_varint(put_varint(structures, structure), plus_one(event.shape));
        gaps = put_varint(gaps, zigzag(event.begin_ns - previous_ns));
        *lows++ = static_cast<char>(duration_ns);
        highs = put_varint(highs, duration_ns >> 8);
        *shares++ = static_cast<char>(event.barrier_share);
        previous_site = event.site;
        previous_ns = event.end_ns;
    }
    columns_[site_column].wrote_until(sites);
    columns_[structure_column].wrote_until(structures);
    columns_[gap_column].wrote_until(gaps);
    columns_[low_column].wrote_until(lows);
    columns_[high_column].wrote_until(highs);
    columns_[barrier_column].wrote_until(shares);
}

/// Entries that cannot be revised need not be compared.
template <class Entries, class Entry>
void RecordingWriter::put_changes(Message kind, const Entries& now, std::vector<Entry>& written) {
    const bool revisable = kind == Message::process || kind == Message::lane;
    for (size_t index = revisable ? 0 : written.size(); index < now.size(); ++index) {
        if (index == written.size()) {
            written.push_back(now[index]);
        } else if (written[index] == now[index]) {
            continue;
        } else {
            written[index] = now[index];
        }
        message_(index, now[index]);
        put_message(catalog_column, kind);
    }
}

void RecordingWriter::put_catalog_changes(const Catalog& catalog) {
    try {
        limits::counts.check(catalog.counts.size());
        limits::processes.check(catalog.processes.size());
        limits::lanes.check(catalog.lanes.size());
        limits::tracks.check(catalog.tracks.size());
        limits::names.check(catalog.sites.size());
    } catch (const PastLimit& error) {
        throw Error(fmt::format("cannot write {}: {}, which no recording may", file_.path(), error.what()));
    }
    put_changes(Message::line, line_names, written_lines_);
    put_changes(Message::count, catalog.counts, written_.counts);
    put_changes(Message::process, catalog.processes, written_.processes);
    put_changes(Message::lane, catalog.lanes, written_.lanes);
    put_changes(Message::track, catalog.tracks, written_.tracks);
    put_changes(Message::site, catalog.sites, written_.sites);
    if (catalog.unix_offset_ns != written_.unix_offset_ns) {
        written_.unix_offset_ns = catalog.unix_offset_ns;
        message_(catalog.unix_offset_ns);
        put_message(catalog_column, Message::unix_offset);
    }
}

/// Each column ends a zstd block, and so gets entropy tables of its own.
void RecordingWriter::compress(std::string_view bytes, bool last) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    for (size_t unwritten = 1; unwritten != 0;) {
        chunk_.resize(std::max(chunk_.size(), chunk_bytes_ + ZSTD_compressBound(bytes.size()) + 64));
        ZSTD_outBuffer out{chunk_.data(), chunk_.size(), chunk_bytes_};
        unwritten = ZSTD_compressStream2(compressor_.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_flush);
        if (ZSTD_isError(unwritten) != 0) {
            throw Error(fmt::format("cannot compress {}: {}", file_.path(), ZSTD_getErrorName(unwritten)));
        }
        chunk_bytes_ = out.pos;
    }
}

void RecordingWriter::pad_to(size_t bytes) {
    if (chunk_bytes_ >= bytes) return;
    const size_t zeros = bytes - chunk_bytes_;
    chunk_.resize(chunk_bytes_);
    chunk_.resize(chunk_bytes_ + 2 * sizeof(uint32_t) + zeros);
    put_little_endian(&chunk_[chunk_bytes_], ZSTD_MAGIC_SKIPPABLE_START);
    put_little_endian(&chunk_[chunk_bytes_ + sizeof(uint32_t)], zeros);
    chunk_bytes_ = chunk_.size();
}

void RecordingWriter::flush() {
    if (columns_[main_column].bytes().empty()) return;
    if (catalog_ != nullptr) put_catalog_changes(*catalog_);
    const bool has_shares = columns_[barrier_column].bytes().find_first_not_of('\0') != std::string_view::npos;
    if (!has_shares) columns_[barrier_column].clear();
    const auto written = std::span{columns_}.first(has_shares ? column_count : barrier_column);
    Encoder sizes;
    sizes(written.size());
    size_t total = 0;
    for (const Encoder& column : written) {
        sizes(column.bytes().size());
        total += column.bytes().size();
    }
    total += sizes.bytes().size();
    if (total > max_chunk_bytes) throw Error(fmt::format("cannot write {}: a step is too large", file_.path()));

    ZSTD_CCtx_setPledgedSrcSize(compressor_.get(), total);
    chunk_bytes_ = sizeof(uint32_t);
    compress(sizes.bytes(), false);
    for (Encoder& column : written) {
        compress(column.bytes(), &column == &written.back());
        column.clear();
    }
    pad_to(sizeof(uint32_t) + total / max_expansion + 1);
    put_little_endian(chunk_.data(), chunk_bytes_ - sizeof(uint32_t));
    file_.write({chunk_.data(), chunk_bytes_});
}

void RecordingWriter::finish() {
    put_message(main_column, Message::end);
    flush();
}

}  // namespace ptk
