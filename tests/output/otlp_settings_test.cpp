#include "output/monitoring/otlp_settings.hpp"

#include <gmock/gmock.h>

#include "trace/error.hpp"

namespace ptk {
namespace {

using Variables = std::map<std::string, std::string>;

std::optional<OtlpSettings> settings(Variables variables) {
    return otlp_settings([&](const std::string& name) { return variables[name]; });
}

TEST(OtlpSettings, NothingIsPushedUnlessAskedFor) {
    EXPECT_FALSE(settings({{"OTEL_SERVICE_NAME", "chat"}, {"OTEL_EXPORTER_OTLP_ENDPOINT", ""}}));
    EXPECT_FALSE(settings({{"OTEL_EXPORTER_OTLP_ENDPOINT", "http://a"}, {"OTEL_SDK_DISABLED", "TRUE"}}));
    EXPECT_FALSE(settings({{"OTEL_EXPORTER_OTLP_ENDPOINT", "http://a"}, {"OTEL_METRICS_EXPORTER", "none"}}));
    const OtlpSettings usual = settings({{"OTEL_METRICS_EXPORTER", "prometheus, otlp"}}).value();
    EXPECT_EQ(usual.url, "http://localhost:4318/v1/metrics");
    EXPECT_EQ(usual.interval.count(), 60'000);
    EXPECT_EQ(usual.timeout.count(), 10'000);
}

TEST(OtlpSettings, TheVariablesForMetricsComeFirstAndTheirUrlIsUsedAsItIs) {
    const OtlpSettings chosen = settings({{"OTEL_EXPORTER_OTLP_ENDPOINT", "http://a"},
                                          {"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "https://b"},
                                          {"OTEL_EXPORTER_OTLP_HEADERS", "a=1"},
                                          {"OTEL_EXPORTER_OTLP_METRICS_HEADERS", " key = Basic%20x== ,b=5%,c=%41"},
                                          {"OTEL_EXPORTER_OTLP_TIMEOUT", "250"}})
                                    .value();
    EXPECT_EQ(chosen.url, "https://b");
    EXPECT_THAT(chosen.headers, testing::ElementsAre("b: 5%", "c: A", "key: Basic x=="));
    EXPECT_EQ(chosen.timeout.count(), 250);
}

TEST(OtlpSettings, AWrongValueNamesItsVariableAndShowsNoSecret) {
    const std::multimap<std::string, std::string> wrong{{"OTEL_EXPORTER_OTLP_ENDPOINT", "me:secret@a:4318"},
                                                        {"OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"},
                                                        {"OTEL_EXPORTER_OTLP_HEADERS", "secret"},
                                                        {"OTEL_EXPORTER_OTLP_HEADERS", "a=secret%0D%0AHost: b"},
                                                        {"OTEL_EXPORTER_OTLP_COMPRESSION", "zstd"},
                                                        {"OTEL_EXPORTER_OTLP_TIMEOUT", "10s"},
                                                        {"OTEL_METRIC_EXPORT_INTERVAL", "0"},
                                                        {"OTEL_EXPORTER_OTLP_CERTIFICATE", "/no/such.pem"}};
    for (const auto& [name, value] : wrong) {
        const Variables variables{{"OTEL_METRICS_EXPORTER", "otlp"}, {name, value}};
        EXPECT_THAT([&] { settings(variables); },
                    testing::ThrowsMessage<Error>(
                        testing::AllOf(testing::StartsWith(name), testing::Not(testing::HasSubstr("secret")))));
    }
}

}  // namespace
}  // namespace ptk
