#include "output/export/perfetto_metrics.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ptk::perfetto {
namespace {

int64_t capped(uint128 value) { return static_cast<int64_t>(std::min<uint128>(value, INT64_MAX)); }

std::vector<Argument> summary_of(const Distribution& values) {
    std::vector<Argument> arguments{{"count", capped(values.count)}, {"sum", capped(values.sum)}};
    if (values.count == 0) return arguments;
    for (const auto& [name, share] : {std::pair{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}}) {
        arguments.push_back({name, capped(values.quantile(share))});
    }
    if (values.has_extremes)
        arguments.insert(arguments.end(), {{"min", capped(values.min)}, {"max", capped(values.max)}});
    return arguments;
}

}  // namespace

void add_metrics(Packets& packets, const MetricSet& metrics, int64_t at_ns) {
    if (metrics.series().empty() && metrics.decisions().empty()) return;
    const Uuid track = packets.add_track(0, "metrics");
    for (const Series& series : metrics.series()) {
        const Family& family = *series.family;
        const std::string name =
            series.labels.empty() ? std::string{family.name} : fmt::format("{}{{{}}}", family.name, series.label_text);
        if (family.kind == MetricKind::counter) {
            packets.count(packets.add_counter(track, name), at_ns, capped(series.counter));
        } else if (family.kind == MetricKind::gauge) {
            packets.measure(packets.add_counter(track, name), at_ns, series.gauge);
        } else {
            packets.instant(track, at_ns, {packets.intern(name), "histogram", summary_of(series.histogram->view())});
        }
    }
    for (const Decision& decision : metrics.decisions()) {
        packets.instant(track, at_ns,
                        {packets.intern(std::string{decision.pass}),
                         "decision",
                         {{"subject", decision.subject}, {"choice", decision.choice}}});
    }
}

}  // namespace ptk::perfetto
