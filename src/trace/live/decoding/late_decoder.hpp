// Decodes the records of one ring that tell of device work and other things after the fact.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/segment/records.hpp"
#include "trace/live/decoding/segment_context.hpp"

namespace ptk {

class LateDecoder {
public:
    explicit LateDecoder(const SegmentContext& context) : context_(context) {}

    /// Takes a record of the type origin, late or pending, with the arguments that led up to it.
    void apply(const Record& record, std::span<const Record> arguments);
    /// Call after records were lost, since the late records that follow may belong to another origin.
    void forget_origin() { origin_.reset(); }

private:
    struct KnownOrigin {
        Launch launch;
        uint64_t step;
        uint32_t thread_track;
        uint32_t queue_track;
        int64_t submit_ns;
        uint64_t serial = 0;  ///< of the step that `detail` is an index into
        uint32_t detail = no_index;
    };

    void apply_origin(const Record& record, std::span<const Record> arguments);
    void apply_late(KnownOrigin& origin, const Record& record, std::span<const Record> arguments);
    void add_op(KnownOrigin& origin, Event event, std::span<const Record> arguments);
    bool is_sound(const Event& event);
    int64_t time_of(const Record& record) { return context_.clock.to_ns(Ticks{record.value}); }
    int64_t time_if_given(const Record& record) { return record.value != 0 ? time_of(record) : no_time; }

    SegmentContext context_;
    std::optional<KnownOrigin> origin_;
    int64_t recorded_ns_ = 0;
};

}  // namespace ptk
