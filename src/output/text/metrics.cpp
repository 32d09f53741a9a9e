#include "output/text/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/metrics/metric_reader.hpp"
#include "core/metrics/metric_set.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

constexpr size_t usual_rows = 8;

std::string amount(double value, std::string_view unit) {
    const bool is_ordinary = value >= 0 && value < 1e18;
    if (is_ordinary && unit == nanosecond_unit) return duration_text(value);
    if (is_ordinary && unit == "bytes") return bytes_text(value);
    const std::string number =
        is_ordinary && value == std::floor(value) ? amount_text(value) : fmt::format("{:.4g}", value);
    return unit.empty() ? number : number + ' ' + shortened(unit, 16);
}

std::string value_text(const Series& series) {
    const std::string_view unit = series.family->unit;
    if (series.family->kind == MetricKind::gauge) return amount(series.gauge, unit);
    if (series.family->kind == MetricKind::counter) {
        return unit.empty() ? std::to_string(series.counter) : amount(static_cast<double>(series.counter), unit);
    }
    const Distribution values = series.histogram->view();
    if (values.count == 0) return "no values";
    const auto at = [&](double q) { return amount(static_cast<double>(values.quantile(q)), unit); };
    if (values.count == 1) return "1 value, " + at(1);
    return fmt::format("{} values, p50 {}, p99 {}, max {}", values.count, at(0.5), at(0.99), at(1));
}

Rows series_rows(const MetricSet& set, const Terminal& terminal) {
    Rows rows;
    for (const uint32_t index : set.sorted()) {
        const Series& series = set.series()[index];
        if (is_own_metric(series.family->name)) continue;
        std::string name{series.family->name};
        for (const Label& label : series.labels) name += fmt::format(" {}={}", label.name, label.value);
        rows.push_back({shortened(name, terminal.width * 2 / 5), value_text(series)});
    }
    return rows;
}

Rows decision_rows(const MetricSet& set, const Terminal& terminal) {
    Rows rows;
    for (const Decision& each : set.decisions()) {
        rows.push_back({shortened(each.pass, terminal.width / 6), shortened(each.subject, terminal.width / 3),
                        shortened(each.choice, terminal.width / 5),
                        each.has_score ? "score " + amount(each.score, "") : ""});
    }
    return rows;
}

Rows read_rows(const MetricSet& set, const Terminal& terminal) {
    Rows rows;
    for (const ReadTable& table : set.reads()) {
        for (size_t source = 0; source < read_source_count; ++source) {
            const ReadCell cell = table.total(ReadTable::all, ReadTable::all, static_cast<int64_t>(source));
            if (cell == ReadCell{}) continue;
            const uint64_t ended = cell.completed_reads + cell.failed_reads;
            std::string text = counted(ended, "read") + ", " + bytes_text(static_cast<double>(cell.read_bytes));
            if (ended != 0) {
                text += ", mean " + duration_text(static_cast<double>(cell.read_ns) / static_cast<double>(ended));
            }
            // A difference of two snapshots has none.
            if (cell.longest_read_ns != 0) text += ", longest " + duration_text(cell.longest_read_ns);
            if (cell.failed_reads != 0) text += fmt::format("; {} failed", cell.failed_reads);
            if (cell.requested_reads > ended) text += fmt::format("; {} never read", cell.requested_reads - ended);
            rows.push_back({shortened(table.name, terminal.width / 6), std::string{read_source_names[source]}, text});
        }
    }
    return rows;
}

std::string section(std::string_view title, Rows rows, size_t most, const Terminal& terminal) {
    if (rows.empty() || most == 0) return "";
    const size_t more = rows.size() - 1 > most ? rows.size() - most : 0;
    rows.resize(rows.size() - more);
    return terminal.bold(title) + '\n' + table(rows, std::string(rows[0].size(), 'l'), 2) +
           (more != 0 ? fmt::format("  ({} more; see --top or --json)\n", more) : "");
}

}  // namespace

std::string metrics_text(const Metrics& metrics, const ReportOptions& options, const Terminal& terminal) {
    const MetricSet& set = metrics.set();
    const size_t most = options.top.value_or(usual_rows);
    return section("metrics", series_rows(set, terminal), most, terminal) +
           section("decisions", decision_rows(set, terminal), most, terminal) +
           section("read trackers", read_rows(set, terminal), most, terminal);
}

}  // namespace ptk
