// Writes a .ptk file as the run goes.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/file.hpp"
#include "trace/model.hpp"
#include "trace/recording/coding.hpp"
#include "trace/recording/format.hpp"
#include "trace/replacement.hpp"

struct ZSTD_CCtx_s;

namespace ptk {

/// The file is a recording that opens from the instant that it exists. The second gives nothing if `path` is taken.
Replacement start_recording(const std::string& path);
std::optional<Replacement> start_new_recording(const std::string& path);

/// Every call throws Error if the file cannot be written. What was flushed before that stays readable.
class RecordingWriter : public Sink {
public:
    /// The file is empty, or from one of the calls above.
    explicit RecordingWriter(File file);

    void on_step(const Catalog& catalog, const Step& step) override;
    void on_unattributed(const Catalog& catalog, const EventSet& events) override;
    void on_summary(const Catalog& catalog, const Summary& summary) override;

    /// Writes what is held as a chunk. The catalog of the calls above must still exist.
    void flush();
    /// Marks the file as whole.
    void finish();

    uint64_t bytes_written() const { return file_.position(); }

private:
    void flush_if_full(const Catalog& catalog);
    /// Moves `message_` to a column.
    void put_message(recording::Column column, recording::Message kind);
    template <class Entries, class Entry>
    void put_changes(recording::Message kind, const Entries& now, std::vector<Entry>& written);
    void put_events(const EventSet& events, int64_t base_ns);
    void put_event_columns(std::span<const Event> events, const Event& before);
    void put_catalog_changes(const Catalog& catalog);
    void compress(std::string_view bytes, bool last);
    void pad_to(size_t bytes);

    File file_;
    std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
    std::array<recording::Encoder, recording::column_count> columns_;
    recording::Encoder message_;
    std::string chunk_;
    size_t chunk_bytes_ = 0;
    const Catalog* catalog_ = nullptr;
    Catalog written_;
    std::vector<std::string_view> written_lines_;
    int64_t previous_ns_ = 0;
};

}  // namespace ptk
