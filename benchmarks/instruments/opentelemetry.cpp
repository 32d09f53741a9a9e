// opentelemetry-cpp's SDK, with no attributes and with exporters that discard.
#include <opentelemetry/sdk/metrics/meter_provider.h>
#include <opentelemetry/sdk/metrics/metric_reader.h>
#include <opentelemetry/sdk/trace/batch_span_processor.h>
#include <opentelemetry/sdk/trace/batch_span_processor_options.h>
#include <opentelemetry/sdk/trace/exporter.h>
#include <opentelemetry/sdk/trace/span_data.h>
#include <opentelemetry/sdk/trace/tracer_provider.h>

#include "harness.hpp"

namespace {

namespace sdk = opentelemetry::sdk;
using std::chrono::microseconds;

/// Without a reader, the SDK records nothing.
class IdleReader : public sdk::metrics::MetricReader {
    sdk::metrics::AggregationTemporality GetAggregationTemporality(
        sdk::metrics::InstrumentType) const noexcept override {
        return sdk::metrics::AggregationTemporality::kCumulative;
    }
    bool OnForceFlush(microseconds) noexcept override { return true; }
    bool OnShutDown(microseconds) noexcept override { return true; }
};

class DiscardingExporter : public sdk::trace::SpanExporter {
    using Recordable = std::unique_ptr<sdk::trace::Recordable>;

    Recordable MakeRecordable() noexcept override { return std::make_unique<sdk::trace::SpanData>(); }
    sdk::common::ExportResult Export(const opentelemetry::nostd::span<Recordable>&) noexcept override {
        return sdk::common::ExportResult::kSuccess;
    }
    bool ForceFlush(microseconds) noexcept override { return true; }
    bool Shutdown(microseconds) noexcept override { return true; }
};

void opentelemetry_counter(benchmark::State& state) {
    static sdk::metrics::MeterProvider provider;
    static const auto counter = [] {
        provider.AddMetricReader(std::make_shared<IdleReader>());
        return provider.GetMeter("bench")->CreateUInt64Counter("calls");
    }();
    bench::repeat(state, [resolved = counter.get()](uint32_t) { resolved->Add(1); });
}

void opentelemetry_span(benchmark::State& state) {
    sdk::trace::BatchSpanProcessorOptions options;
    options.max_queue_size = 1 << 16;  // the default drops spans at this rate
    // The processor's thread inherits this core, and so runs beside the one that is measured.
    bench::pin(1);
    sdk::trace::TracerProvider provider{
        std::make_unique<sdk::trace::BatchSpanProcessor>(std::make_unique<DiscardingExporter>(), options)};
    const auto tracer = provider.GetTracer("bench");
    bench::repeat(state, [&](uint32_t) { tracer->StartSpan("span")->End(); });
}

ONE_AND_TWO_THREADS(opentelemetry_counter);
ONE_THREAD(opentelemetry_span);

}  // namespace
