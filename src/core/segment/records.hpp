// What ring records mean.
//
//   tag     type: 8 bits | aux: 24 bits | id: 32 bits         value: the clock's ticks, unless stated
//
// What does not fit is sent ahead in `argument` records, each a 56-bit `small` and a 64-bit `wide`. Every record
// names its type, so a reader can start anywhere; one that finds too few arguments has started inside an event.
#pragma once

#include <cstdint>

#include "core/segment/ring.hpp"
#include "core/vocabulary.hpp"

namespace ptk {

enum class RecordType : uint8_t {
    argument = 1,
    thread_begin,  ///< id: the tid of the ring's new owner
    thread_end,
    span_begin,  ///< id: site
    span_end,    ///< id: site. Ends the innermost open span of that site
    span_lap,    ///< id: the next site; aux: the index of the site that ends
    node,        ///< id: site, or 0 after the last; aux: node_aux(). An op that lasts until the next `node`
    shape,       ///< aux: the shape slot to fill; value: flops. Arguments: {bytes, extents 0-1}, {-, extents 2-3}
    interval,    ///< id: site; aux: flags; value: end. Arguments: perhaps {flops, -}; {step, begin}, {bytes, item + 1}
    step,        ///< id: lane; aux: StepAux. Arguments: {step, begin}, {input, output}, then {count id, amount}...
    join,        ///< Argument: {the step that this thread works for, or 0, -}
    mark,        ///< id: site or 0; aux: MarkKind. Arguments: {step, value} three times
    origin,      ///< id: queue or 0. Who launched the `late` records that follow. Arguments: {step, at}, {tid, submit}
    late,        ///< aux: LateKind, which gives the meaning of the rest. It has no time of its own
    pending,     ///< id: queue. Argument: {-, its oldest launch that is not yet recorded, or 0 for none}
};

/// What a probe learns only afterwards, often on another thread.
enum class LateKind : uint8_t {
    device_op,  ///< id: site; value: its end. Arguments: perhaps {flops, extents 0-1}, {-, 2-3}; then {bytes, begin}
    span,       ///< id: site; value: its end. It is on the origin's thread, and begins at the origin's time
    count,      ///< id: count id; value: amount
    untimed,    ///< device work whose times were lost
};

/// A step record carries the step's whole state, so that any one of them is enough to list it.
enum class StepState : uint8_t {
    begun,    ///< also joins the writing thread to it
    paused,   ///< the step ends at this record's time, unless a later record continues it
    ended,    ///< the record's time is the end
    amended,  ///< only the step's token counts have changed
};

struct StepAux {
    StepState state;
    Phase phase;
    bool timed;
    uint8_t counts;

    constexpr uint32_t pack() const {
        return static_cast<uint32_t>(index_of(state) | index_of(phase) << 2) | uint32_t{timed} << 4 |
               uint32_t{counts} << 8;
    }
    static constexpr StepAux unpack(uint32_t aux) {
        return {static_cast<StepState>(aux & 3), static_cast<Phase>(aux >> 2 & 3), (aux & 16) != 0,
                static_cast<uint8_t>(aux >> 8)};
    }
};

/// An interval during which no thread need have waited, such as a read in flight. It is on no line of the ledger.
inline constexpr uint32_t interval_in_flight = 1;

/// Shapes change with batch and context size, so they travel in the ring: a writer fills numbered slots, refers to
/// them, and fills them again within every step. Slot 0 is no shape.
inline constexpr uint32_t max_shape_slots = 4096;
constexpr uint32_t node_aux(uint32_t shape_slot, uint8_t barrier_share) {
    return shape_slot + barrier_share * max_shape_slots;
}

/// A site id holds its line plus one in the high 8 bits, and its index in the table in the rest. Index 0 stands for all
/// names past the table's limit.
inline constexpr uint32_t site_index_bits = 24;
constexpr uint32_t make_site_id(Line line, uint32_t index) {
    return static_cast<uint32_t>(index_of(line) + 1) << site_index_bits | index;
}
constexpr uint32_t site_index(uint32_t id) { return id & ((1U << site_index_bits) - 1); }
constexpr Line site_line(uint32_t id) { return static_cast<Line>((id >> site_index_bits) - 1); }

constexpr uint64_t make_tag(RecordType type, uint32_t id = 0, uint32_t aux = 0) {
    return index_of(type) | uint64_t{aux & 0xffffff} << 8 | uint64_t{id} << 32;
}
inline constexpr uint64_t max_small = (uint64_t{1} << 56) - 1;
constexpr uint64_t argument_tag(uint64_t small) { return index_of(RecordType::argument) | small << 8; }

constexpr RecordType type_of(const Record& record) { return static_cast<RecordType>(record.tag & 0xff); }
constexpr uint32_t aux_of(const Record& record) { return static_cast<uint32_t>(record.tag) >> 8; }
constexpr uint32_t id_of(const Record& record) { return static_cast<uint32_t>(record.tag >> 32); }
constexpr uint64_t small_of(const Record& argument) { return argument.tag >> 8; }

}  // namespace ptk
