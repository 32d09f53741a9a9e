// Where and how to push, from OpenTelemetry's standard variables.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "output/monitoring/otlp.hpp"

namespace ptk {

/// The value of an environment variable, or "".
using Environment = std::function<std::string(const std::string& name)>;

struct OtlpSettings {
    std::string url;
    std::vector<std::string> headers;  ///< each "Name: value"
    bool gzip = false;
    Temporality temporality = Temporality::cumulative;
    std::chrono::milliseconds interval{60'000};
    std::chrono::milliseconds timeout{10'000};  ///< of one attempt; 0 for none
    /// Paths of PEM files, or empty.
    std::string certificate;
    std::string client_certificate;
    std::string client_key;
};

/// Takes a sentence about a variable whose value cannot be used.
using Warn = std::function<void(std::string_view)>;

/// Nothing unless pushing is asked for. A wrong value gives way to the default, as OpenTelemetry specifies. If it says
/// where the metrics go or who may see them, nothing is pushed instead.
std::optional<OtlpSettings> otlp_settings(const Environment& environment, const Warn& warn);

/// OTEL_RESOURCE_ATTRIBUTES, with OTEL_SERVICE_NAME as service.name.
std::map<std::string, std::string> resource_attributes(const Environment& environment, const Warn& warn);

}  // namespace ptk
