#include "trace/foreign/timeline/collector.hpp"

#include <algorithm>

#include "trace/foreign/dialects/host_spans.hpp"
#include "trace/foreign/dialects/labels.hpp"
#include "trace/foreign/json/decimal.hpp"
#include "trace/foreign/timeline/file_facts.hpp"
#include "trace/foreign/timeline/ordering.hpp"

namespace ptk::foreign {
namespace {

constexpr int microseconds_shift = 3;
/// An event that lasts longer than this had its start or end never filled in.
constexpr int64_t max_duration_ns = int64_t{30} * 24 * 3600 * 1'000'000'000;

/// Python's calls are most of a trace that has them. The time of a briefer one stays with its caller.
constexpr int64_t least_python_ns = 20'000;

const std::string invalid_timestamp{name_of(Loss::invalid_timestamp)};

bool is_device_work(Kind kind) { return kind == Kind::kernel || kind == Kind::copy || kind == Kind::fill; }

bool is_named_as_step(std::string_view name, const std::string& step_on) {
    return !step_on.empty() && name.find(step_on) != std::string_view::npos;
}

/// So that a name is kept once, and not once for each thread.
JsonEvent without_thread(JsonEvent event) {
    event.pid = event.tid = {};
    return event;
}

/// One spelling for 7, "7", 7.0 and, in old Kineto, "stream 7".
std::string canonical_id(std::string_view text) {
    constexpr std::string_view prefix = "stream ";
    if (text.starts_with(prefix)) text.remove_prefix(prefix.size());
    const auto number = parse_decimal(text);
    return number ? std::to_string(*number) : std::string{text};
}

}  // namespace

void Collector::add(const JsonEvent& event) {
    if (event.ph.size() != 1) {
        // JAX ends its list with an empty object.
        if (!event.is_empty_object) ++timeline_.losses["invalid_event"];
        return;
    }
    saw_event_ = true;
    // Instants, counters, flows and asynchronous events say nothing about where time went.
    if (event.ph == "X") add_complete(event);
    if (event.ph == "B" || event.ph == "E") add_edge(event);
    if (event.ph == "M") add_name(event);
    if (event.ph == "b" || event.ph == "S") ++timeline_.async_spans;
}

void Collector::add_name(const JsonEvent& event) {
    if (event.name != "process_name" && event.name != "thread_name") return;
    for (const std::string_view text : {event.pid, event.tid, event.given_name}) tally_.add(text);
    const Row row{.pid = canonical_id(event.pid), .tid = canonical_id(event.tid), .rank = rank_for(event.pid)};
    if (event.name == "process_name") {
        timeline_.process_names[row.process()] = without_folders(event.given_name);
    } else {
        timeline_.thread_names[row] = event.given_name;
    }
    limits::tracks.check(timeline_.process_names.size() + timeline_.thread_names.size());
}

void Collector::add_complete(const JsonEvent& event) {
    const Kind kind = kind_for(event);
    if (kind == Kind::ignored) return;
    const auto begin_ns = parse_decimal(event.ts, microseconds_shift);
    const auto duration_ns = parse_decimal(event.dur, microseconds_shift);
    if (!begin_ns || !duration_ns) {
        ++timeline_.losses[invalid_timestamp];
        return;
    }
    if (kind == Kind::python_function && *duration_ns < least_python_ns && !is_named_as_step(event.name, step_on_))
        return;
    Span span = span_for(kind, event);
    span.begin_ns = *begin_ns;
    span.end_ns = *begin_ns + *duration_ns;
    keep(span);
}

void Collector::add_edge(const JsonEvent& event) {
    const auto at_ns = parse_decimal(event.ts, microseconds_shift);
    if (!at_ns) {
        ++timeline_.losses[invalid_timestamp];
        return;
    }
    Edge edge{.name = event.name.empty() ? no_index : names_.number({event.name}), .is_end = event.ph == "E"};
    if (edge.is_end) {
        edge.span.id = id_for(Kind::call, event);
        if (has_arguments(event)) edge.fields = edge_fields_.keep(event);
    } else {
        const Kind kind = kind_for(event);
        edge.span = span_for(kind, event);
        // The arguments of the other kinds say nothing but an id.
        if (is_device_work(kind) || kind == Kind::node) edge.fields = edge_fields_.keep(event);
        if (kind == Kind::plain) edge.fields = edge_fields_.keep(without_thread(event));
    }
    edge.span.begin_ns = edge.span.end_ns = *at_ns;
    edges_[row_for(event, false)].push_back(edge);
}

Kind Collector::kind_for(const JsonEvent& event) {
    const auto kind = static_cast<Kind>(kinds_.get({event.cat}, [&] { return index_of(kind_of(event.cat)); }));
    return kind == Kind::plain && is_about_profiler(event) ? Kind::ignored : kind;
}

Span Collector::span_for(Kind kind, const JsonEvent& event) {
    Span span;
    span.label = label_for(kind, kind == Kind::ignored ? JsonEvent{} : event);
    span.row = row_for(event, is_device_work(kind));
    span.id = id_for(kind, event);
    if (kind == Kind::node) span.shape = shape_for({.extent = event.result_extent});
    if (kind == Kind::copy || kind == Kind::fill) {
        span.shape =
            shape_for({.bytes = static_cast<uint64_t>(std::max<int64_t>(0, parse_decimal(event.bytes).value_or(0)))});
    }
    return span;
}

uint32_t Collector::label_for(Kind kind, const JsonEvent& event) {
    const std::string_view category = kind == Kind::ignored ? "ignored" : event.cat;
    // Python names a built-in method after the address of its object.
    const std::string_view name = kind == Kind::python_function ? without_address(event.name) : event.name;
    const std::string_view is_step = event.step_number.empty() ? "" : "step";
    return labels_.get({name, category, event.op_name, event.provider, event.result_type, is_step}, [&] {
        Label& label = timeline_.labels.emplace_back(label_of(kind, event));
        label.may_be_step = is_named_as_step(event.name, step_on_);
        return timeline_.labels.size() - 1;
    });
}

uint32_t Collector::row_for(const JsonEvent& event, bool on_device) {
    const std::string_view tid = on_device && !event.stream.empty() ? event.stream : event.tid;
    const auto add_row = [&] {
        Row row{.pid = canonical_id(event.pid), .tid = canonical_id(tid), .rank = rank_for(event.pid)};
        if (on_device) row.device = event.device.empty() ? row.pid : canonical_id(event.device);
        const auto [entry, added] = rows_.try_emplace(row, timeline_.rows.size());
        if (added) timeline_.rows.push_back(row);
        if (row.device) devices_.emplace(row.pid, *row.device);
        limits::devices.check(devices_.size());
        return entry->second;
    };
    return on_device ? queues_.get({event.pid, tid, event.device}, add_row) : threads_.get({event.pid, tid}, add_row);
}

uint32_t Collector::rank_for(std::string_view pid) {
    const std::string_view label = ranks_by_ == RanksBy::process ? pid
                                   : pid.starts_with('[')        ? pid.substr(0, pid.find(']'))
                                                                 : "";
    return ranks_.try_emplace(std::string{label}, ranks_.size()).first->second;
}

uint32_t Collector::id_for(Kind kind, const JsonEvent& event) {
    // ONNX Runtime ties a kernel to its node by name.
    if (kind == Kind::node) return names_.number({event.name});
    if (!event.parent_name.empty()) return names_.number({event.parent_name});
    const std::string_view text = kind == Kind::framework_op ? event.external_id : event.correlation;
    // Ids are counters, so the low bits tell apart all that one trace can hold.
    return text.empty() ? no_index : static_cast<uint32_t>(parse_decimal(text).value_or(no_index));
}

uint32_t Collector::shape_for(const Shape& shape) {
    if (shape == Shape{}) return no_index;
    const auto [entry, added] = shapes_.try_emplace({shape.extent, shape.bytes}, timeline_.shapes.size());
    if (added) timeline_.shapes.push_back(shape);
    return entry->second;
}

Span Collector::joined(const Edge& begin, const Edge& end) {
    Span span = begin.span;
    if (begin.fields != no_index && end.fields != no_index) {
        const JsonEvent event = edge_fields_.merged(begin.fields, end.fields);
        const Kind kind = kind_for(event);
        if (kind == Kind::plain) {
            span.label = label_for(kind, event);
        } else if (kind != Kind::ignored) {
            span = span_for(kind, event);
        }
    }
    span.begin_ns = begin.span.begin_ns;
    span.end_ns = end.span.end_ns;
    span.id = begin.span.id != no_index ? begin.span.id : end.span.id;
    return span;
}

void Collector::keep(const Span& span) {
    const Label& label = timeline_.labels[span.label];
    const bool is_brief_python =
        label.kind == Kind::python_function && !label.may_be_step && span.end_ns - span.begin_ns < least_python_ns;
    if (label.kind == Kind::ignored || is_brief_python) return;
    if (span.end_ns < span.begin_ns || span.end_ns - span.begin_ns > max_duration_ns || span.end_ns > max_decimal) {
        ++timeline_.losses[invalid_timestamp];
    } else if (label.kind == Kind::unsupported) {
        ++timeline_.losses["unsupported_event"];
    } else if (is_device_work(label.kind)) {
        timeline_.work.push_back(span);
    } else {
        if (label.mark || label.may_be_step) timeline_.marks.push_back(span);
        if (label.kind == Kind::call || label.kind == Kind::node) {
            timeline_.calls.push_back(span);
        } else if (!label.mark && label.kind != Kind::device_annotation) {
            timeline_.spans.push_back(span);
        }
    }
}

Timeline Collector::finish(const TraceHeader& header, const std::string& path) && {
    for (auto& [row, edges] : edges_) {
        const uint64_t unmatched =
            pair_edges(std::move(edges), [&](const Edge& begin, const Edge& end) { keep(joined(begin, end)); });
        if (unmatched > 0) timeline_.losses["unmatched_event"] += unmatched;
    }
    settle_host_spans(timeline_);
    const int64_t shift_ns = sort_and_align(timeline_);
    drop_idle_python(timeline_);
    timeline_.ranks.resize(std::max<size_t>(ranks_.size(), 1));
    describe_file(timeline_, header, path, shift_ns);
    return std::move(timeline_);
}

}  // namespace ptk::foreign
