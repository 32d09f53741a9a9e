// OTLP's protobuf messages for metrics.
//
// Nanoseconds become seconds and a name loses its "_ns". The labels gen_ai_* get the dots of their conventions.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "core/metrics/metric_set.hpp"

namespace ptk {

/// The numbers are those of the protocol.
enum class Temporality : uint8_t { delta = 1, cumulative = 2 };

/// Metrics whose totals all count from the same time.
struct TimedSet {
    const MetricSet* set;
    int64_t start_unix_ns;
};

struct OtlpResource {
    std::map<std::string, std::string> attributes;
    uint64_t pid = 0;  ///< process.pid, unless it is 0
};

/// Appends a resource's metrics to an ExportMetricsServiceRequest, which starts as an empty string.
void add_otlp_resource(std::string& request, const OtlpResource& resource, std::span<const TimedSet> sets,
                       Temporality temporality, int64_t now_unix_ns);

struct PartialSuccess {
    uint64_t rejected_points = 0;
    std::string message;
};

/// Whether a reply of 2xx came from an OTLP receiver, and not from a web page or a proxy that says yes to anything.
bool is_otlp_response(std::string_view content_type, std::string_view body);

// These take anything, and find nothing in what is malformed.
PartialSuccess read_otlp_response(std::string_view body);
/// The message of the Status that comes with a failure.
std::string read_otlp_status(std::string_view body);

}  // namespace ptk
