#include "trace/live/decoding/late_decoder.hpp"

#include <algorithm>

namespace ptk {
namespace {

/// How far an op's end may lie after the record that reports it. Work is reported once it has ended, so only a poor
/// calibration puts it later.
constexpr int64_t most_ahead_ns = 1'000'000'000;
/// An op that starts more than this before its launch has a corrupt time, which would stretch its step's window.
constexpr int64_t most_before_launch_ns = 60'000'000'000;

Shape shape_of(std::span<const Record> arguments) {
    Shape shape{.bytes = small_of(arguments.back())};
    if (arguments.size() < 3) return shape;
    const std::span<const Record> given = arguments.last(3);
    shape.flops = small_of(given[0]);
    for (size_t i = 0; i < shape.extent.size(); ++i) {
        shape.extent[i] = static_cast<uint32_t>(given[i / 2].value >> (i % 2 * 32));
    }
    return shape;
}

}  // namespace

void LateDecoder::apply(const Record& record, std::span<const Record> arguments) {
    if (type_of(record) == RecordType::origin) return apply_origin(record, arguments);
    if (type_of(record) == RecordType::late) {
        if (origin_) apply_late(*origin_, record, arguments);
    } else if (!arguments.empty() && context_.names.has_queue(id_of(record))) {
        const uint64_t queue = uint64_t{context_.number} << 32 | id_of(record);
        context_.assembler.launches().pending(queue, time_if_given(arguments.back()));
    }
}

void LateDecoder::apply_origin(const Record& record, std::span<const Record> arguments) {
    origin_.reset();
    if (arguments.size() < 2) return;
    const std::span<const Record> given = arguments.last(2);
    const Launch launch{step_key(context_.number, small_of(given[0])), small_of(given[1]), time_of(given[0])};
    if (launch.at_ns < earliest_ns) return context_.assembler.lose(Loss::invalid_timestamp);
    recorded_ns_ = time_of(record);
    const uint32_t thread_track =
        launch.tid != 0 ? context_.catalog.thread_track(context_.process, launch.tid) : no_index;
    origin_ = {launch, context_.assembler.step_of(launch), thread_track, context_.names.queue_track(id_of(record)),
               time_if_given(given[1])};
}

void LateDecoder::apply_late(KnownOrigin& origin, const Record& record, std::span<const Record> arguments) {
    Assembler& assembler = context_.assembler;
    const Launch& launch = origin.launch;
    switch (static_cast<LateKind>(aux_of(record))) {
        case LateKind::device_op:
            if (arguments.empty()) return;
            return add_op(
                origin,
                {time_of(arguments.back()), time_of(record), context_.names.site(id_of(record)), origin.queue_track},
                arguments);
        case LateKind::span: {
            const Event span{launch.at_ns, time_of(record), context_.names.site(id_of(record)),
                             context_.catalog.thread_track(context_.process, launch.tid)};
            if (is_sound(span)) assembler.add(assembler.launched_in(origin.step), span);
            return;
        }
        case LateKind::count:
            if (const uint32_t count = context_.names.count(id_of(record)); count != no_index) {
                assembler.add_count(origin.step, {launch.at_ns, origin.thread_track, {count, record.value}});
            }
            return;
        case LateKind::untimed:
            return assembler.add_untimed(origin.step, launch.at_ns);
    }
    assembler.lose(Loss::corrupt_input);
}

bool LateDecoder::is_sound(const Event& event) {
    const bool known = event.site != no_index && event.track != no_index;
    const bool possible =
        earliest_ns <= event.begin_ns && event.begin_ns <= event.end_ns && event.end_ns <= recorded_ns_ + most_ahead_ns;
    if (!known || !possible) context_.assembler.lose(known ? Loss::invalid_timestamp : Loss::corrupt_input);
    return known && possible;
}

void LateDecoder::add_op(KnownOrigin& origin, Event event, std::span<const Record> arguments) {
    Assembler& assembler = context_.assembler;
    const Launch& launch = origin.launch;
    if (event.begin_ns < launch.at_ns - most_before_launch_ns) event.begin_ns = INT64_MAX;
    if (!is_sound(event)) return assembler.add_untimed(origin.step, launch.at_ns);

    PendingStep& target = assembler.launched_in(origin.step);
    Event* added = assembler.add_event(target);
    if (added == nullptr) return;
    Step& step = target.step;
    if (origin.serial != target.serial) {
        origin.serial = target.serial;
        origin.detail = static_cast<uint32_t>(step.details.size());
        step.details.push_back({launch.at_ns, origin.submit_ns, origin.thread_track});
    }
    event.detail = origin.detail;
    if (const Shape shape = shape_of(arguments); shape != Shape{}) {
        if (step.shapes.empty() || step.shapes.back() != shape) step.shapes.push_back(shape);
        event.shape = static_cast<uint32_t>(step.shapes.size() - 1);
    }
    *added = event;
}

}  // namespace ptk
