// Turns the decompressed chunks of a .ptk file into calls on a sink.
#pragma once

#include <array>
#include <string_view>

#include "trace/model.hpp"
#include "trace/recording/coding.hpp"
#include "trace/recording/format.hpp"

namespace ptk::recording {

class ChunkDecoder {
public:
    explicit ChunkDecoder(Sink& sink) : sink_(sink) {}

    /// Checks every index and time before the sink sees it. Throws Malformed.
    void decode(std::string_view chunk);

    const Catalog& catalog() const { return catalog_; }
    /// The latest one. It is not passed to the sink.
    const Summary& summary() const { return summary_; }
    bool ended() const { return ended_; }

private:
    void read_catalog_message(Decoder& in);
    void read_main_message(Decoder& in);
    void read_step(Decoder& in);
    void read_events(Decoder& in, int64_t base_ns);
    EventDetail read_detail(int64_t begin_ns);

    Sink& sink_;
    Catalog catalog_;
    Summary summary_;
    bool ended_ = false;
    std::array<Decoder, column_count> columns_;
    Step step_;
    int64_t previous_ns_ = 0;
};

}  // namespace ptk::recording
