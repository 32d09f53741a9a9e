#include "output/monitoring/otlp.hpp"

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <vector>

#include "core/metrics/prometheus.hpp"

namespace ptk {
namespace {

using Message = protozero::pbf_writer;

// Field numbers, from opentelemetry-proto.
enum : uint8_t { request_resource_metrics = 1 };
enum : uint8_t { resource_metrics_resource = 1, resource_metrics_scope_metrics = 2, resource_attributes = 1 };
enum : uint8_t { scope_metrics_scope = 1, scope_metrics_metrics = 2, scope_name = 1 };
enum : uint8_t { attribute_key = 1, attribute_value = 2, value_string = 1, value_int = 3 };
enum : uint8_t { metric_name = 1, metric_description = 2, metric_unit = 3 };
enum : uint8_t { metric_gauge = 5, metric_sum = 7, metric_histogram = 9 };
enum : uint8_t { data_points = 1, data_temporality = 2, data_is_monotonic = 3 };
enum : uint8_t { point_start = 2, point_time = 3, number_double = 4, number_int = 6, number_attributes = 7 };
enum : uint8_t { histogram_count = 4, histogram_sum = 5, histogram_buckets = 6, histogram_bounds = 7 };
enum : uint8_t { histogram_attributes = 9, histogram_min = 11, histogram_max = 12 };
enum : uint8_t { response_partial_success = 1, partial_rejected = 1, partial_message = 2, status_message = 2 };

/// A receiver refuses the whole request for one string that is not UTF-8.
std::string valid_utf8(std::string_view text) { return std::string{Text{}.utf8(text).view()}; }

void add_attribute(Message& parent, uint32_t field, std::string_view key, std::string_view value) {
    Message attribute{parent, field};
    attribute.add_string(attribute_key, valid_utf8(key));
    Message{attribute, attribute_value}.add_string(value_string, valid_utf8(value));
}

void add_labels(Message& point, uint32_t field, const Series& series) {
    constexpr std::string_view gen_ai = "gen_ai";
    for (const Label& label : series.labels) {
        std::string key{label.name};
        if (key == "gen_ai_operation_name" || key == "gen_ai_provider_name" || key == "gen_ai_request_model") {
            std::replace(key.begin() + gen_ai.size(), key.end(), '_', '.');
        }
        add_attribute(point, field, key, label.value);
    }
}

bool is_time(const Family& family) { return family.unit == nanosecond_unit; }
double scaled(const Family& family, auto value) { return static_cast<double>(value) / (is_time(family) ? 1e9 : 1); }

void add_number(Message& point, const Series& series) {
    const Family& family = *series.family;
    if (family.kind == MetricKind::gauge) {
        point.add_double(number_double, scaled(family, series.gauge));
    } else if (is_time(family) || series.counter > INT64_MAX) {
        point.add_double(number_double, scaled(family, series.counter));
    } else {
        point.add_sfixed64(number_int, static_cast<int64_t>(series.counter));
    }
    add_labels(point, number_attributes, series);
}

void add_histogram(Message& point, const Series& series) {
    const Family& family = *series.family;
    const Distribution values = series.histogram->view();
    std::vector<double> bounds;
    std::vector<uint64_t> buckets;
    uint64_t count = 0;
    if (family.bounds.empty()) {
        for (unsigned power = 1; power < 64; ++power) {
            if (!ends_a_bucket(power, is_time(family))) continue;
            const uint64_t edge = uint64_t{1} << power;
            bounds.push_back(scaled(family, edge - 1));
            count += buckets.emplace_back(values.count_below(edge) - count);
        }
        count += buckets.emplace_back(values.count - count);
    } else {
        for (const uint64_t bound : family.bounds) bounds.push_back(scaled(family, bound));
        buckets.assign(values.between_bounds.begin(), values.between_bounds.end());
        buckets.resize(bounds.size() + 1);
        for (const uint64_t each : buckets) count += each;
    }
    point.add_fixed64(histogram_count, count);
    point.add_double(histogram_sum, scaled(family, values.sum));
    point.add_packed_fixed64(histogram_buckets, buckets.begin(), buckets.end());
    point.add_packed_double(histogram_bounds, bounds.begin(), bounds.end());
    add_labels(point, histogram_attributes, series);
    if (!values.has_extremes) return;
    point.add_double(histogram_min, scaled(family, values.min));
    point.add_double(histogram_max, scaled(family, values.max));
}

void add_metric(Message& scope, std::span<const Series* const> all, Temporality temporality, int64_t start_unix_ns,
                int64_t now_unix_ns) {
    const Family& family = *all.front()->family;
    std::string_view name = family.name;
    if (is_time(family) && name.ends_with("_ns")) name.remove_suffix(3);
    Message metric{scope, scope_metrics_metrics};
    metric.add_string(metric_name, valid_utf8(name));
    metric.add_string(metric_description, valid_utf8(family.help));
    metric.add_string(metric_unit, is_time(family) ? "s" : family.unit == "bytes" ? "By" : valid_utf8(family.unit));
    constexpr std::array fields{metric_sum, metric_gauge, metric_histogram};
    Message data{metric, fields[index_of(family.kind)]};
    for (const Series* series : all) {
        Message point{data, data_points};
        point.add_fixed64(point_start, static_cast<uint64_t>(std::min(start_unix_ns, now_unix_ns)));
        point.add_fixed64(point_time, static_cast<uint64_t>(now_unix_ns));
        (family.kind == MetricKind::histogram ? add_histogram : add_number)(point, *series);
    }
    if (family.kind != MetricKind::gauge) data.add_enum(data_temporality, static_cast<int32_t>(temporality));
    if (family.kind == MetricKind::counter) data.add_bool(data_is_monotonic, true);
}

/// The last text in a field of a message, or nothing.
std::string text_field(std::string_view body, uint32_t field) {
    std::string text;
    try {
        for (protozero::pbf_reader message{body.data(), body.size()};
             message.next(field, protozero::pbf_wire_type::length_delimited);) {
            text = message.get_string();
        }
    } catch (const protozero::exception&) {
        text.clear();
    }
    return text;
}

}  // namespace

void add_otlp_resource(std::string& request, const OtlpResource& resource, std::span<const TimedSet> sets,
                       Temporality temporality, int64_t now_unix_ns) {
    Message whole{request};
    Message resource_metrics{whole, request_resource_metrics};
    {
        Message described{resource_metrics, resource_metrics_resource};
        for (const auto& [key, value] : resource.attributes) add_attribute(described, resource_attributes, key, value);
        if (resource.pid != 0) {
            Message attribute{described, resource_attributes};
            attribute.add_string(attribute_key, "process.pid");
            Message{attribute, attribute_value}.add_int64(value_int, static_cast<int64_t>(resource.pid));
        }
    }
    Message scope{resource_metrics, resource_metrics_scope_metrics};
    Message{scope, scope_metrics_scope}.add_string(scope_name, "pertoken");
    for (const TimedSet& timed : sets) {
        std::map<std::pair<std::string_view, uint64_t>, std::vector<const Series*>> families;
        for (const Series& series : timed.set->series()) {
            families[{series.family->name, series.family->hash}].push_back(&series);
        }
        for (const auto& [key, all] : families) add_metric(scope, all, temporality, timed.start_unix_ns, now_unix_ns);
    }
}

bool is_otlp_response(std::string_view content_type, std::string_view body) try {
    // A full success is an empty message, which Prometheus sends with no type.
    if (!content_type.empty() && content_type.find("protobuf") == std::string_view::npos) {
        return body.empty() && content_type.find("html") == std::string_view::npos;
    }
    bool has_known_field = body.empty();
    for (protozero::pbf_reader message{body.data(), body.size()}; message.next(); message.skip()) {
        has_known_field |= message.tag() == response_partial_success;
    }
    return has_known_field || !content_type.empty();
} catch (const protozero::exception&) {
    return false;
}

PartialSuccess read_otlp_response(std::string_view body) {
    const std::string partial = text_field(body, response_partial_success);
    PartialSuccess result{.message = text_field(partial, partial_message)};
    try {
        for (protozero::pbf_reader message{partial};
             message.next(partial_rejected, protozero::pbf_wire_type::varint);) {
            result.rejected_points = static_cast<uint64_t>(std::max<int64_t>(message.get_int64(), 0));
        }
    } catch (const protozero::exception&) {
        return {};
    }
    return result;
}

std::string read_otlp_status(std::string_view body) { return text_field(body, status_message); }

}  // namespace ptk
