#include "core/metrics/metric_json.hpp"

#include <array>
#include <utility>

namespace ptk {
namespace {

constexpr std::array<std::pair<std::string_view, double>, 3> quantiles{{{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}}};

/// Separates an item from the one before it, unless it is the first in its brackets.
Text& item(Text& out) {
    const std::string_view so_far = out.view();
    return so_far.ends_with('{') || so_far.ends_with('[') ? out : out.add(',');
}

Text& key(Text& out, std::string_view name) { return item(out).json_string(name).add(':'); }

/// JSON cannot represent infinity or NaN, so they are written as null.
void write_real(Text& out, double value) {
    if (__builtin_isfinite(value) != 0) {
        out.real(value);
    } else {
        out.add("null");
    }
}

void write_histogram(Text& out, const Distribution& values, std::span<const uint64_t> bounds) {
    key(out, "count").integer(values.count);
    key(out, "sum").integer(values.sum);
    if (values.has_extremes) {
        key(out, "min").integer(values.min);
        key(out, "max").integer(values.max);
    }
    if (values.count != 0) {
        key(out, "mean").real(static_cast<double>(values.sum) / static_cast<double>(values.count));
        for (const auto& [name, q] : quantiles) key(out, name).integer(values.quantile(q));
    }
    key(out, "log2_buckets").add('[');
    for (const uint64_t count : values.log2_buckets()) item(out).integer(count);
    out.add(']');
    if (bounds.empty()) return;
    key(out, "buckets").add('[');
    uint64_t so_far = 0;
    for (size_t i = 0; i < bounds.size(); ++i) {
        if (i < values.between_bounds.size()) so_far += values.between_bounds[i];
        item(out).add("{\"le\":").integer(bounds[i]).add(",\"count\":").integer(so_far).add('}');
    }
    out.add(']');
}

void write_series(Text& out, const Series& series) {
    const Family& family = *series.family;
    key(out.add('{'), "name").json_string(family.name);
    key(out, "labels").add('{');
    for (const Label& label : series.labels) key(out, label.name).json_string(label.value);
    key(out.add('}'), "kind").json_string(name_of(family.kind));
    if (!family.unit.empty()) key(out, "unit").json_string(family.unit);
    if (!family.help.empty()) key(out, "help").json_string(family.help);
    if (family.kind == MetricKind::counter) key(out, "value").integer(series.counter);
    if (family.kind == MetricKind::gauge) write_real(key(out, "value"), series.gauge);
    if (family.kind == MetricKind::histogram) write_histogram(out, series.histogram->view(), family.bounds);
    out.add('}');
}

void write_decision(Text& out, const Decision& decision) {
    key(out.add('{'), "pass").json_string(decision.pass);
    key(out, "subject").json_string(decision.subject);
    key(out, "choice").json_string(decision.choice);
    if (decision.has_score) write_real(key(out, "score"), decision.score);
    out.add('}');
}

void write_fields(Text& out, const ReadCell& cell) {
    for (const ReadField& field : read_fields) {
        // In the difference of two snapshots the longest read is unknown, so it is left out.
        if (field.is_maximum() && cell.longest_read_ns == 0 && cell.read_ns != 0) continue;
        key(out, field.name).integer(cell.*field.member);
    }
}

}  // namespace

void write_json(Text& out, const MetricSet& set) {
    if (set.failed()) return out.fail();
    key(out.add('{'), "metrics").add('[');
    for (const uint32_t index : set.sorted()) write_series(item(out), set.series()[index]);
    key(out.add(']'), "decisions").add('[');
    for (const Decision& decision : set.decisions()) write_decision(item(out), decision);
    key(out.add(']'), "reads").add('[');
    for (const ReadTable& table : set.reads()) write_json(item(out), table);
    out.add("]}");
}

void write_json(Text& out, const ReadCell& cell) {
    write_fields(out.add('{'), cell);
    out.add('}');
}

void write_json(Text& out, const ReadTable& table) {
    key(out.add('{'), "name").json_string(table.name);
    key(out, "layers").integer(table.layers);
    key(out, "kinds").add('[');
    for (const std::string_view kind : table.kinds) item(out).json_string(kind);
    key(out.add(']'), "cells").add('[');
    for (size_t i = 0; i < table.cells.size(); ++i) {
        if (table.cells[i] == ReadCell{}) continue;
        key(item(out).add('{'), "layer").integer(i / read_source_count / table.kinds.size());
        key(out, "kind").json_string(table.kinds[i / read_source_count % table.kinds.size()]);
        key(out, "source").json_string(read_source_names[i % read_source_count]);
        write_fields(out, table.cells[i]);
        out.add('}');
    }
    out.add("]}");
}

}  // namespace ptk
