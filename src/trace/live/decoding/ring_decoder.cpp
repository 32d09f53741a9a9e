#include "trace/live/decoding/ring_decoder.hpp"

#include <algorithm>

namespace ptk {
namespace {

/// Put among the copied records in place of those that the writer overwrote.
constexpr Record gap_record{UINT64_MAX, 0};
constexpr size_t max_arguments = 2 + max_counts;
constexpr uint64_t most_unchecked_records = 4096;

uint32_t low_half(uint64_t word) { return static_cast<uint32_t>(word); }
uint32_t high_half(uint64_t word) { return static_cast<uint32_t>(word >> 32); }

}  // namespace

RingDecoder::RingDecoder(const SegmentContext& context, RingView ring, uint64_t tid, bool joined_late)
    : context_(context),
      ring_(ring),
      joined_late_(joined_late),
      tid_(tid),
      track_(context.catalog.add_thread_track(context.process, tid)),
      late_(context) {}

double RingDecoder::copy() {
    copied_.erase(copied_.begin(), copied_.begin() + static_cast<ptrdiff_t>(decoded_));
    decoded_ = 0;
    const uint64_t head = load_acquire(ring_.header->head);
    if (head < next_index_) {
        context_.assembler.lose(Loss::corrupt_input);
        next_index_ = head;
    }
    const uint64_t from = std::max(next_index_, oldest_whole(head, ring_.capacity));
    // A corrupt head could claim a whole ring of new records, so check that they were written before copying many.
    if (head - from > most_unchecked_records && has_blank_records(ring_, from, head)) {
        context_.assembler.lose(Loss::corrupt_input);
        copied_.push_back(gap_record);
        next_index_ = head;
        return 0;
    }
    const size_t held = copied_.size();
    copied_.resize(held + (head - from));
    const size_t torn = copy_ring(*ring_.header, ring_.capacity, from, head, copied_.data() + held);
    if (const uint64_t missed = from + torn - next_index_; missed != 0) {
        const auto first = copied_.begin() + static_cast<ptrdiff_t>(held);
        copied_.insert(copied_.erase(first, first + static_cast<ptrdiff_t>(torn)), gap_record);
        if (!joined_late_) context_.assembler.lose(Loss::ring_overrun, missed);
    }
    const double share = static_cast<double>(head - next_index_) / static_cast<double>(ring_.capacity);
    next_index_ = head;
    joined_late_ = false;
    return share;
}

[[gnu::flatten]] int64_t RingDecoder::decode(int64_t limit_ns, int64_t latest_ns) {
    thread_ = nullptr;
    for (; decoded_ < copied_.size(); ++decoded_) {
        const Record& record = copied_[decoded_];
        const RecordType type = type_of(record);
        if (type == RecordType::argument) {
            if (arguments_.size() == max_arguments) arguments_.clear();
            arguments_.push_back(record);
            continue;
        }
        if (type == RecordType::shape) {
            apply_shape(record);
        } else if (type == RecordType::late) {
            late_.apply(record, arguments_);
        } else if (record.tag == gap_record.tag) {
            late_.forget_origin();
            after_gap_ = true;
            node_.site = no_index;
            shapes_.clear();
        } else if (const int64_t at_ns = time_of(record); at_ns > latest_ns || at_ns < earliest_ns) {
            context_.assembler.lose(Loss::invalid_timestamp);
        } else if (at_ns > limit_ns) {
            return at_ns;
        } else if (type == RecordType::node && !after_gap_) [[likely]] {
            apply_node(record, at_ns);
            last_ns_ = std::max(last_ns_, at_ns);
        } else {
            if (after_gap_) [[unlikely]] {
                context_.assembler.gap(thread(), last_ns_ == no_time ? at_ns : last_ns_, at_ns);
                if (last_ns_ == no_time) context_.assembler.mark_incomplete(no_time, at_ns);
                after_gap_ = false;
            }
            apply(record, at_ns);
            last_ns_ = std::max(last_ns_, at_ns);
        }
        arguments_.clear();
    }
    return no_time;
}

Assembler::Thread& RingDecoder::thread() {
    if (thread_ == nullptr) thread_ = &context_.assembler.thread(tid_, track_);
    return *thread_;
}

std::span<const Record> RingDecoder::arguments(size_t count) const {
    return arguments_.size() < count ? std::span<const Record>{} : std::span{arguments_}.last(count);
}

uint32_t RingDecoder::checked_site(uint32_t id) {
    const uint32_t site = context_.names.site(id);
    if (site == no_index) context_.assembler.lose(Loss::corrupt_input);
    return site;
}

[[gnu::noinline]] void RingDecoder::apply(const Record& record, int64_t at_ns) {
    Assembler& assembler = context_.assembler;
    switch (type_of(record)) {
        case RecordType::node:
            return apply_node(record, at_ns);
        case RecordType::span_begin:
            return begin_span(id_of(record), at_ns);
        case RecordType::span_end:
            return assembler.end_span(thread(), span_key(site_index(id_of(record))), at_ns);
        case RecordType::span_lap:
            assembler.end_span(thread(), span_key(aux_of(record)), at_ns);
            return begin_span(id_of(record), at_ns);
        case RecordType::interval:
            return apply_interval(record, at_ns);
        case RecordType::step:
            return apply_step(record, at_ns);
        case RecordType::mark:
            return apply_mark(record, at_ns);
        case RecordType::origin:
        case RecordType::pending:
            return late_.apply(record, arguments_);
        case RecordType::join:
            if (const auto given = arguments(1); !given.empty()) assembler.join(thread(), key_of(given[0]), at_ns);
            return;
        case RecordType::thread_begin:
            tid_ = id_of(record);
            thread_ = nullptr;
            return context_.catalog.set_thread_track(context_.process, tid_, thread().track);
        case RecordType::thread_end:
            assembler.end_thread(tid_, at_ns);
            thread_ = nullptr;
            return;
        default:
            return assembler.lose(Loss::corrupt_input);
    }
}

void RingDecoder::begin_span(uint32_t id, int64_t at_ns) {
    const uint32_t site = checked_site(id);
    if (site != no_index) context_.assembler.begin_span(thread(), span_key(site_index(id)), site, at_ns);
}

void RingDecoder::apply_node(const Record& record, int64_t at_ns) {
    if (node_.site != no_index) {
        const Assembler::Thread& owner = thread();
        PendingStep& target = context_.assembler.target(owner);
        // Filled in place: building it aside and copying it stalls on the stores, and this is most of a run's events.
        if (Event* event = context_.assembler.add_event(target)) {
            event->begin_ns = node_.begin_ns;
            event->end_ns = std::max(at_ns, node_.begin_ns);
            event->site = node_.site;
            event->track = owner.track;
            event->shape = shape_in(target, node_.aux % max_shape_slots);
            event->barrier_share = static_cast<uint8_t>(std::min(node_.aux / max_shape_slots, barrier_parts + 1));
        }
    }
    node_ = {at_ns, id_of(record) != 0 ? checked_site(id_of(record)) : no_index, aux_of(record)};
}

void RingDecoder::apply_shape(const Record& record) {
    const auto given = arguments(2);
    const uint32_t slot = aux_of(record);
    if (given.empty() || slot >= max_shape_slots) return;
    if (slot >= shapes_.size()) shapes_.resize(slot + 1);
    shapes_[slot] = {
        {{low_half(given[0].value), high_half(given[0].value), low_half(given[1].value), high_half(given[1].value)},
         small_of(given[0]),
         record.value}};
}

uint32_t RingDecoder::shape_in(PendingStep& target, uint32_t slot) {
    if (slot == 0 || slot >= shapes_.size()) return no_index;
    ShapeSlot& held = shapes_[slot];
    if (held.serial != target.serial) {
        held.serial = target.serial;
        held.index = static_cast<uint32_t>(target.step.shapes.size());
        target.step.shapes.push_back(held.shape);
    }
    return held.index;
}

void RingDecoder::apply_interval(const Record& record, int64_t at_ns) {
    const auto given = arguments(2);
    if (given.empty()) return;
    Event event{
        .begin_ns = time_of(given[0]), .end_ns = at_ns, .site = checked_site(id_of(record)), .track = thread().track};
    if (event.site == no_index) return;
    if (event.begin_ns > event.end_ns || event.begin_ns < earliest_ns) {
        return context_.assembler.lose(Loss::invalid_timestamp);
    }
    if ((aux_of(record) & interval_in_flight) != 0) event.flags = Event::in_flight;
    PendingStep& target = context_.assembler.target(thread(), key_of(given[0]));
    const uint64_t flops = arguments_.size() > 2 ? small_of(arguments(3)[0]) : 0;
    if (const uint64_t bytes = small_of(given[1]); bytes != 0 || flops != 0) {
        event.shape = static_cast<uint32_t>(target.step.shapes.size());
        target.step.shapes.push_back({.bytes = bytes, .flops = flops});
    }
    if (given[1].value != 0) {
        event.detail = static_cast<uint32_t>(target.step.details.size());
        target.step.details.push_back({.item = static_cast<int64_t>(given[1].value - 1)});
    }
    context_.assembler.add(target, event);
}

void RingDecoder::apply_step(const Record& record, int64_t at_ns) {
    update_.aux = StepAux::unpack(aux_of(record));
    const auto given = arguments(2 + size_t{update_.aux.counts});
    if (given.empty()) return;
    update_.key = key_of(given[0]);
    update_.lane = context_.names.lane(id_of(record));
    update_.begin_ns = std::min(time_of(given[0]), at_ns);
    if (update_.begin_ns < earliest_ns) return context_.assembler.lose(Loss::invalid_timestamp);
    update_.at_ns = at_ns;
    update_.input_tokens = low_half(small_of(given[1]));
    update_.output_tokens = low_half(given[1].value);
    update_.counts.clear();
    for (const Record& count : given.subspan(2)) {
        const uint32_t index = context_.names.count(small_of(count));
        if (index != no_index) update_.counts.push_back({index, count.value});
    }
    context_.assembler.update_step(thread(), update_);
}

void RingDecoder::apply_mark(const Record& record, int64_t at_ns) {
    const auto given = arguments(3);
    if (given.empty()) return;
    Mark mark{at_ns, static_cast<MarkKind>(aux_of(record)),
              id_of(record) != 0 ? checked_site(id_of(record)) : no_index};
    for (size_t i = 0; i < given.size(); ++i) mark.values[i] = static_cast<int64_t>(given[i].value);
    context_.assembler.add(context_.assembler.target(thread(), key_of(given[0])), mark);
}

}  // namespace ptk
