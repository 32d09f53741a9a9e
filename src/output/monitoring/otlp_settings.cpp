#include "output/monitoring/otlp_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <sstream>

#include "trace/error.hpp"

namespace ptk {
namespace {

struct Variable {
    std::string name;
    std::string value;
};

std::string trimmed(const std::string& text) {
    const size_t first = text.find_first_not_of(" \t");
    return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

std::string lower(std::string text) {
    for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return text;
}

std::vector<std::string> items(const std::string& list) {
    std::vector<std::string> all;
    std::istringstream stream{list};
    for (std::string item; std::getline(stream, item, ',');) {
        if (!trimmed(item).empty()) all.push_back(trimmed(item));
    }
    return all;
}

std::string percent_decoded(const std::string& text) {
    std::string out;
    for (size_t i = 0; i < text.size(); ++i) {
        uint8_t byte = 0;
        const char* digits = text.data() + i + 1;
        const bool escaped =
            text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
        out += escaped ? static_cast<char>(byte) : text[i];
        if (escaped) i += 2;
    }
    return out;
}

/// Errors never show the value, which may be a secret.
std::map<std::string, std::string> pairs_of(const Variable& variable) {
    std::map<std::string, std::string> pairs;
    for (const std::string& item : items(variable.value)) {
        const size_t equals = item.find('=');
        if (equals == 0 || equals == std::string::npos) throw Error(variable.name + " takes a list such as a=1,b=2");
        pairs[percent_decoded(trimmed(item.substr(0, equals)))] = percent_decoded(trimmed(item.substr(equals + 1)));
    }
    return pairs;
}

std::vector<std::string> headers_of(const Variable& variable) {
    std::vector<std::string> headers;
    for (const auto& [name, value] : pairs_of(variable)) {
        const auto is_control = [](unsigned char c) { return c != '\t' && std::iscntrl(c) != 0; };
        if (std::ranges::any_of(name + value, is_control) || name.find_first_of(": \t") != std::string::npos) {
            throw Error(variable.name + " has a character that no HTTP header can hold");
        }
        headers.push_back(fmt::format("{}: {}", name, value));
    }
    return headers;
}

/// The first choice is the default.
std::string choice_of(const Variable& variable, std::initializer_list<std::string_view> choices, const Warn& warn) {
    std::string value = variable.value.empty() ? std::string{*choices.begin()} : lower(variable.value);
    if (std::ranges::find(choices, value) != choices.end()) return value;
    warn(fmt::format("{} is '{}', and pertoken takes only {}. It goes on with {}", variable.name, variable.value,
                     fmt::join(choices, " or "), *choices.begin()));
    return std::string{*choices.begin()};
}

void read_milliseconds(const Variable& variable, int32_t least, std::chrono::milliseconds& out, const Warn& warn) {
    if (variable.value.empty()) return;
    int32_t value = 0;
    const char* end = variable.value.data() + variable.value.size();
    if (const auto result = std::from_chars(variable.value.data(), end, value);
        result.ec != std::errc{} || result.ptr != end || value < least) {
        return warn(fmt::format("{} takes whole milliseconds from {}, not '{}'. It goes on with {}", variable.name,
                                least, variable.value, out.count()));
    }
    out = std::chrono::milliseconds{value};
}

std::string file_of(const Variable& variable) {
    if (variable.value.empty() || access(variable.value.c_str(), R_OK) == 0) return variable.value;
    throw Error(fmt::format("{} names {}, which cannot be read", variable.name, variable.value));
}

std::string url_of(const Variable& endpoint) {
    std::string url = endpoint.value.empty() ? "http://localhost:4318" : endpoint.value;
    if (!lower(url).starts_with("http://") && !lower(url).starts_with("https://")) {
        throw Error(endpoint.name + " must begin with http:// or https://");
    }
    if (endpoint.name == "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT") return url;
    return url + (url.ends_with('/') ? "v1/metrics" : "/v1/metrics");
}

}  // namespace

std::optional<OtlpSettings> otlp_settings(const Environment& environment, const Warn& warn) try {
    const auto plain = [&](const std::string& name) { return Variable{name, trimmed(environment(name))}; };
    const auto exporter = [&](const std::string& ending) {
        const Variable own = plain("OTEL_EXPORTER_OTLP_METRICS_" + ending);
        return own.value.empty() ? plain("OTEL_EXPORTER_OTLP_" + ending) : own;
    };
    const Variable endpoint = exporter("ENDPOINT");
    const std::vector<std::string> exporters = items(lower(environment("OTEL_METRICS_EXPORTER")));
    const bool wanted = exporters.empty() ? !endpoint.value.empty() : std::ranges::count(exporters, "otlp") != 0;
    if (choice_of(plain("OTEL_SDK_DISABLED"), {"false", "true"}, warn) == "true") return std::nullopt;
    for (const std::string& name : exporters) {
        if (name == "otlp" || name == "prometheus" || name == "none") continue;
        warn(fmt::format("OTEL_METRICS_EXPORTER names '{}', and pertoken has only otlp and prometheus. It goes on {}",
                         name, wanted ? "with those" : "without pushing"));
    }
    if (!wanted) return std::nullopt;

    choice_of(exporter("PROTOCOL"), {"http/protobuf"}, warn);
    const std::string preference = choice_of(plain("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE"),
                                             {"cumulative", "delta", "lowmemory"}, warn);
    OtlpSettings settings{.url = url_of(endpoint),
                          .headers = headers_of(exporter("HEADERS")),
                          .gzip = choice_of(exporter("COMPRESSION"), {"none", "gzip"}, warn) == "gzip",
                          .temporality = preference == "cumulative" ? Temporality::cumulative : Temporality::delta,
                          .certificate = file_of(exporter("CERTIFICATE")),
                          .client_certificate = file_of(exporter("CLIENT_CERTIFICATE")),
                          .client_key = file_of(exporter("CLIENT_KEY"))};
    read_milliseconds(plain("OTEL_METRIC_EXPORT_INTERVAL"), 1, settings.interval, warn);
    read_milliseconds(exporter("TIMEOUT"), 0, settings.timeout, warn);
    return settings;
} catch (const Error& error) {
    warn(fmt::format("{}. Nothing is pushed, and /metrics is still served", error.what()));
    return std::nullopt;
}

std::map<std::string, std::string> resource_attributes(const Environment& environment, const Warn& warn) {
    std::map<std::string, std::string> attributes;
    try {
        attributes = pairs_of({"OTEL_RESOURCE_ATTRIBUTES", environment("OTEL_RESOURCE_ATTRIBUTES")});
    } catch (const Error& error) {
        warn(fmt::format("{}. It is ignored", error.what()));
    }
    if (std::string name = environment("OTEL_SERVICE_NAME"); !name.empty())
        attributes["service.name"] = std::move(name);
    return attributes;
}

}  // namespace ptk
