// Renders 10,000 counters as the sidecar does, from a shared segment, and as prometheus-cpp does, in turns. Each line
// of its output has the nanoseconds of one and of the other.
#include <prometheus/counter.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <iostream>
#include <pertoken/pertoken.hpp>

#include "core/metrics/prometheus.hpp"
#include "core/platform/platform.hpp"
#include "trace/live/watching/engine_metrics.hpp"
#include "trace/live/watching/segment_folder.hpp"

int main() {
    constexpr int series = 10'000;
    constexpr int rounds = 101;
    const std::array<ptk::Label, 3> labels{{{"service", "chat"}, {"pid", "4242"}, {"process", "0a1b2c3d"}}};
    prometheus::Labels same_labels;
    for (const ptk::Label& label : labels) same_labels.emplace(label.name, label.value);
    prometheus::Registry registry;
    auto& family = prometheus::BuildCounter().Name("requests_total").Labels(same_labels).Register(registry);
    for (int i = 0; i < series; ++i) {
        const std::string id = std::to_string(i);
        family.Add({{"id", id}}).Increment(i * 37);
        pertoken::Counter{"requests", {.labels = {{"id", id.c_str()}}}}.add(i * 37);
    }

    const ptk::SegmentFile file{ptk::list_segment_folder(ptk::platform::segment_folder()).at(0)};
    ptk::EngineMetrics metrics{file.program()};
    metrics.add_segment(file);
    ptk::PrometheusWriter writer;
    ptk::Text text;
    for (int round = 0; round < rounds; ++round) {
        const int64_t begin_ns = ptk::monotonic_ns();
        text.clear();
        writer.add(*metrics.read(), labels);
        writer.finish(text);
        const std::string ours{text.view()};
        const int64_t middle_ns = ptk::monotonic_ns();
        const std::string theirs = prometheus::TextSerializer{}.Serialize(registry.Collect());
        std::cout << middle_ns - begin_ns << ' ' << ptk::monotonic_ns() - middle_ns << '\n';
        if (std::ranges::count(ours, '{') != series || std::ranges::count(theirs, '{') != series) return 1;
    }
}
