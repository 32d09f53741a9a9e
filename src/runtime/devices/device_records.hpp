// Writes the ring records that tell of device work. core/segment/records.hpp has their layout.
#pragma once

#include "core/segment/records.hpp"
#include "runtime/devices/device_api.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/threads.hpp"

namespace ptk::runtime {

inline void write_origin(RingWriter& ring, const Origin& origin, pertoken_queue queue = {}, Ticks submit = {}) {
    ring.write(argument_tag(origin.step.id), raw(origin.at));
    ring.write(argument_tag(origin.tid), raw(submit));
    ring.write(make_tag(RecordType::origin, queue.id), raw(now()));
}

inline void write_late(RingWriter& ring, LateKind kind, uint32_t id, uint64_t value) {
    ring.write(make_tag(RecordType::late, id, static_cast<uint32_t>(kind)), value);
}

inline void write_op(RingWriter& ring, const DeviceOp& op) {
    const auto& extent = op.shape.extent;
    if (op.shape.flops != 0 || extent != Shape{}.extent) {
        ring.write(argument_tag(op.shape.flops), uint64_t{extent[0]} | uint64_t{extent[1]} << 32);
        ring.write(argument_tag(0), uint64_t{extent[2]} | uint64_t{extent[3]} << 32);
    }
    ring.write(argument_tag(op.shape.bytes), raw(op.begin));
    write_late(ring, LateKind::device_op, op.site.id, raw(op.end));
}

inline void write_pending(RingWriter& ring, pertoken_queue queue, Ticks launch) {
    ring.write(argument_tag(0), raw(launch));
    ring.write(make_tag(RecordType::pending, queue.id), raw(now()));
}

}  // namespace ptk::runtime
