// Turns the decompressed chunks of a .ptk file into calls on a sink.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "trace/model.hpp"
#include "trace/recording/catalog_decoder.hpp"
#include "trace/recording/coding.hpp"
#include "trace/recording/format.hpp"

namespace ptk::recording {

class ChunkDecoder {
public:
    explicit ChunkDecoder(Sink& sink) : sink_(sink) {}

    /// Checks every index and time before the sink sees it. Throws Malformed or PastLimit.
    void decode(std::string_view chunk);

    const Catalog& catalog() const { return names_.catalog(); }
    /// The latest one. It is not passed to the sink, and earlier ones are never decoded. Throws as decode() does.
    Summary read_summary();
    bool ended() const { return ended_; }
    /// Whether it has met anything that a later release added.
    bool has_newer_parts() const { return has_newer_parts_; }

private:
    /// False for a kind that this release does not know.
    bool read_message(Message kind, Decoder& in);
    void read_step(Decoder& in);
    void read_events(Decoder& in, int64_t base_ns);
    EventDetail read_detail(int64_t begin_ns);

    Sink& sink_;
    CatalogDecoder names_;
    std::string summary_;
    bool ended_ = false;
    bool has_newer_parts_ = false;
    std::array<Decoder, column_count> columns_;
    Step step_;
    int64_t previous_ns_ = 0;
};

}  // namespace ptk::recording
