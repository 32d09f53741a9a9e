// Follows one ring: copies its new records, and tells the assembler what they mean.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/segment/records.hpp"
#include "trace/live/decoding/late_decoder.hpp"
#include "trace/live/decoding/segment_context.hpp"
#include "trace/live/decoding/segment_file.hpp"

namespace ptk {

class RingDecoder {
public:
    /// A reader that `joined_late` does not count what was overwritten before it came as lost.
    RingDecoder(const SegmentContext& context, RingView ring, uint64_t tid, bool joined_late);

    /// Copies what has been written since the last call. Returns the share of the ring that this was.
    double copy();

    /// Passes over what has been copied.
    void skip() { decoded_ = copied_.size(); }

    /// Decodes copied records up to the first that is later than `limit_ns`, and returns that one's time, or no_time if
    /// none is left. A record later than `latest_ns` is dropped as corrupt.
    int64_t decode(int64_t limit_ns, int64_t latest_ns);

    /// The time of the latest record so far.
    int64_t last_ns() const { return last_ns_; }

private:
    struct ShapeSlot {
        Shape shape;
        uint64_t serial = 0;  ///< of the step that `index` is an index into
        uint32_t index = no_index;
    };

    struct RunningNode {
        int64_t begin_ns = 0;
        uint32_t site = no_index;
        uint32_t aux = 0;
    };

    void apply(const Record& record, int64_t at_ns);
    void apply_node(const Record& record, int64_t at_ns);
    void apply_shape(const Record& record);
    void apply_interval(const Record& record, int64_t at_ns);
    void apply_step(const Record& record, int64_t at_ns);
    void apply_mark(const Record& record, int64_t at_ns);
    void begin_span(uint32_t id, int64_t at_ns);

    /// The last `count` arguments, or nothing if the record that wants them lost some to a gap.
    std::span<const Record> arguments(size_t count) const;
    Assembler::Thread& thread();
    uint32_t shape_in(PendingStep& target, uint32_t slot);
    uint32_t checked_site(uint32_t id);
    uint64_t span_key(uint32_t index) const { return uint64_t{context_.number} << 32 | index; }
    uint64_t key_of(const Record& argument) const { return step_key(context_.number, small_of(argument)); }
    int64_t time_of(const Record& record) { return context_.clock.to_ns(Ticks{record.value}); }

    SegmentContext context_;
    RingView ring_;
    uint64_t next_index_ = 0;
    bool joined_late_;
    std::vector<Record> copied_;
    size_t decoded_ = 0;

    uint64_t tid_;
    uint32_t track_;
    Assembler::Thread* thread_ = nullptr;  ///< looked up anew in each decode(), as another ring may end it
    int64_t last_ns_ = no_time;
    bool after_gap_ = false;
    std::vector<Record> arguments_;
    std::vector<ShapeSlot> shapes_;
    RunningNode node_;
    StepUpdate update_;
    LateDecoder late_;
};

}  // namespace ptk
