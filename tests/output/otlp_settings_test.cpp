#include "output/monitoring/otlp_settings.hpp"

#include <gmock/gmock.h>

namespace ptk {
namespace {

using Variables = std::map<std::string, std::string>;

std::optional<OtlpSettings> settings(
    Variables variables, const Warn& warn = [](auto text) { ADD_FAILURE() << text; }) {
    return otlp_settings([&](const std::string& name) { return variables[name]; }, warn);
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

TEST(OtlpSettings, AnUnknownExporterOrSwitchGetsAWarning) {
    std::string said;
    const auto keep = [&](std::string_view text) { said += text; };
    EXPECT_FALSE(settings({{"OTEL_EXPORTER_OTLP_ENDPOINT", "http://a"}, {"OTEL_METRICS_EXPORTER", "console"}}, keep));
    EXPECT_TRUE(settings({{"OTEL_EXPORTER_OTLP_ENDPOINT", "http://a"}, {"OTEL_SDK_DISABLED", "yes"}}, keep));
    EXPECT_THAT(said, testing::AllOf(testing::HasSubstr("without pushing"), testing::HasSubstr("is 'yes'")));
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

TEST(OtlpSettings, AWrongValueGetsAWarningThatShowsNoSecretAndNeverRedirectsThePushes) {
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
        std::string said;
        const auto chosen = settings(variables, [&](std::string_view text) { said += text; });
        EXPECT_THAT(said, testing::AllOf(testing::StartsWith(name), testing::Not(testing::HasSubstr("secret"))));
        const bool says_where =
            name.ends_with("ENDPOINT") || name.ends_with("HEADERS") || name.ends_with("CERTIFICATE");
        EXPECT_EQ(chosen.has_value(), !says_where) << name;
        if (chosen) {
            EXPECT_EQ(std::tuple(chosen->gzip, chosen->interval.count(), chosen->timeout.count()),
                      std::tuple(false, 60'000, 10'000));
        }
    }
}

}  // namespace
}  // namespace ptk
