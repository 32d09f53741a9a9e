#include "runtime/probe_api/probe_api.hpp"

#include <array>

#include "runtime/process/clock.hpp"
#include "runtime/segment/segment.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/segment/threads.hpp"

using namespace ptk;
using namespace ptk::runtime;

namespace {

constexpr uint32_t max_notes = 256;

void write_shape(RingWriter& ring, uint32_t slot, const Shape& shape) {
    ring.write(argument_tag(shape.bytes), uint64_t{shape.extent[0]} | uint64_t{shape.extent[1]} << 32);
    ring.write(argument_tag(0), uint64_t{shape.extent[2]} | uint64_t{shape.extent[3]} << 32);
    ring.write(make_tag(RecordType::shape, 0, slot), shape.flops);
}

}  // namespace

ClockSource pertoken_private_clock_source() {
    ensure_started();
    return clock_source;
}

void pertoken_private_prepare_thread() { recording_thread(); }

void pertoken_private_record_nodes(const NodeSeries* series) {
    Thread* thread = recording_thread();
    if (thread == nullptr) return;
    RingWriter ring = thread->ring;
    for (uint32_t i = 0; i < series->shape_count; ++i) write_shape(ring, i + 1, series->shapes[i]);
    for (size_t i = 0; i < series->count; ++i) {
        const uint8_t barrier_share = series->barrier_shares != nullptr ? series->barrier_shares[i] : 0;
        ring.write(
            make_tag(RecordType::node, series->nodes[i].site.id, node_aux(series->nodes[i].shape, barrier_share)),
            raw(series->begins[i]));
    }
    ring.write(make_tag(RecordType::node), raw(series->end));
    thread->ring = ring;
}

void pertoken_private_record_interval(const Interval* interval) {
    Thread* thread = recording_thread();
    if (thread == nullptr) return;
    if (interval->flops != 0) thread->ring.write(argument_tag(interval->flops), 0);
    thread->ring.write(argument_tag(interval->step.id), raw(interval->begin));
    thread->ring.write(argument_tag(interval->bytes), static_cast<uint64_t>(interval->item) + 1);
    thread->ring.write(make_tag(RecordType::interval, interval->site.id, interval->in_flight ? interval_in_flight : 0),
                       raw(interval->end));
}

void pertoken_private_record_mark(const MarkFields* mark) {
    Thread* thread = recording_thread();
    if (thread == nullptr) return;
    for (const int64_t value : mark->values)
        thread->ring.write(argument_tag(mark->step.id), static_cast<uint64_t>(value));
    thread->ring.write(make_tag(RecordType::mark, mark->site.id, static_cast<uint32_t>(mark->kind)),
                       raw(mark->time != Ticks{} ? mark->time : now()));
}

void pertoken_private_declare_measured(uint64_t lines, uint64_t counts) {
    const RegistryLock lock;
    if (!lock) return;
    declare_measured(lock, lines, counts);
}

void pertoken_private_lose(Loss loss, uint64_t amount) { lose(loss, amount); }

void pertoken_detail_note(const char* text) {
    const std::array texts{text_or_empty(text)};
    const RegistryLock lock;
    if (!lock) return;
    intern(lock, {DefinitionType::note, {}, texts}, max_notes);
}
