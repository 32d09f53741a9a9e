#include "runtime/metrics/snapshots.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "core/metrics/metric_json.hpp"
#include "core/metrics/prometheus.hpp"
#include "runtime/metrics/gauges.hpp"
#include "runtime/metrics/histograms.hpp"
#include "runtime/metrics/registry.hpp"
#include "runtime/process/abi_structs.hpp"
#include "runtime/segment/segment.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/segment/threads.hpp"

namespace ptk::runtime {
namespace {

static_assert(sizeof(pertoken_metric::labels) == max_labels * sizeof(pertoken_label));
static_assert(sizeof(pertoken_histogram_summary::bounds) == max_bounds * sizeof(uint64_t));
static_assert(PERTOKEN_METRIC_HISTOGRAM == index_of(MetricKind::histogram));

/// Holds the lock only to copy, so that parsing delays no thread's first use.
bool read_everything(MetricReader& reader) {
    Arena copies;
    SegmentTotals totals;
    std::span<const std::byte> table;
    {
        const RegistryLock lock;
        if (!lock) return false;
        table = copies.copy(table_bytes(lock));
        const std::span<const uint64_t> gauges = all_gauges(lock);
        const std::span<uint64_t> copy = copies.make<uint64_t>(gauges.size());
        for (size_t i = 0; i < copy.size(); ++i) copy[i] = load_relaxed(gauges[i]);
        totals.gauges = copy;
        if (const SegmentHeader* header = segment_if_made()) totals.measured_counts = header->measured_counts;
    }
    if (copies.failed() || !locate_threads(totals)) return false;
    totals.pid = static_cast<uint64_t>(getpid());
    for (size_t loss = 0; loss < loss_count; ++loss) totals.losses[loss] = lost(static_cast<Loss>(loss));
    reader.define(table);
    reader.update(totals);
    return true;
}

const Series* series_of(const pertoken_distribution* distribution) {
    return reinterpret_cast<const Series*>(distribution);
}

pertoken_status status_of(bool is_valid) { return is_valid ? PERTOKEN_OK : PERTOKEN_INVALID_ARGUMENT; }

}  // namespace

pertoken_snapshot* new_snapshot() {
    void* memory = std::malloc(sizeof(pertoken_snapshot));
    return memory != nullptr ? new (memory) pertoken_snapshot : nullptr;
}

pertoken_snapshot* seal(pertoken_snapshot* snapshot) {
    snapshot->set().sort();
    std::ranges::sort(snapshot->set().reads(), {}, &ReadTable::name);
    if (!snapshot->set().failed()) return snapshot;
    pertoken_snapshot_release(snapshot);
    return nullptr;
}

bool locate_threads(SegmentTotals& totals) {
    // The runtime trusts its own slots and offsets.
    totals.slot_count = max_slots;
    for (const Thread* thread : all_threads()) {
        if (!totals.threads.push({load_acquire(thread->slots), SIZE_MAX / 2 / sizeof(uint64_t)})) return false;
    }
    return true;
}

}  // namespace ptk::runtime

using namespace ptk;
using namespace ptk::runtime;

pertoken_snapshot* pertoken_snapshot_take() {
    pertoken_snapshot* snapshot = new_snapshot();
    if (snapshot == nullptr) return nullptr;
    if (!read_everything(snapshot->reader)) snapshot->set().fail();
    return seal(snapshot);
}

pertoken_snapshot* pertoken_histogram_snapshot(pertoken_histogram histogram) {
    pertoken_snapshot* snapshot = new_snapshot();
    if (snapshot == nullptr) return nullptr;
    MetricSet& set = snapshot->set();
    const std::span<const uint64_t> bounds = histogram_bounds(histogram.id);
    const Series* series = set.add_series(set.add_family({.kind = MetricKind::histogram, .bounds = bounds}), {});
    SegmentTotals totals;
    if (series == nullptr || !locate_threads(totals) ||
        !totals.add_histogram(histogram_slot(histogram.id), bounds.size(), *series->histogram)) {
        set.fail();
    }
    return seal(snapshot);
}

pertoken_snapshot* pertoken_snapshot_subtract(const pertoken_snapshot* later, const pertoken_snapshot* earlier) {
    pertoken_snapshot* snapshot = new_snapshot();
    if (snapshot == nullptr) return nullptr;
    if (later != nullptr) snapshot->set().add(later->set());
    const MetricSet nothing;
    snapshot->set().subtract(earlier != nullptr ? earlier->set() : nothing);
    return seal(snapshot);
}

void pertoken_snapshot_retain(pertoken_snapshot* snapshot) {
    if (snapshot != nullptr) __atomic_add_fetch(&snapshot->references, 1, __ATOMIC_RELAXED);
}

void pertoken_snapshot_release(pertoken_snapshot* snapshot) {
    if (snapshot == nullptr || __atomic_sub_fetch(&snapshot->references, 1, __ATOMIC_ACQ_REL) != 0) return;
    snapshot->~pertoken_snapshot();
    std::free(snapshot);
}

size_t pertoken_snapshot_metric_count(const pertoken_snapshot* snapshot) {
    return snapshot != nullptr ? snapshot->set().sorted().size() : 0;
}

pertoken_status pertoken_snapshot_metric(const pertoken_snapshot* snapshot, size_t index, pertoken_metric* out) {
    if (index >= pertoken_snapshot_metric_count(snapshot)) return PERTOKEN_INVALID_ARGUMENT;
    const Series& series = snapshot->set().series()[snapshot->set().sorted()[index]];
    pertoken_metric metric{.name = series.family->name.data(),
                           .help = series.family->help.data(),
                           .unit = series.family->unit.data(),
                           .kind = static_cast<pertoken_metric_kind>(series.family->kind),
                           .counter = series.counter,
                           .gauge = series.gauge};
    for (const Label& label : series.labels)
        metric.labels[metric.label_count++] = {label.name.data(), label.value.data()};
    if (series.histogram != nullptr) metric.histogram = reinterpret_cast<const pertoken_distribution*>(&series);
    return status_of(write_sized(metric, out));
}

size_t pertoken_snapshot_find(const pertoken_snapshot* snapshot, const char* name, const pertoken_label* labels,
                              size_t label_count) {
    SortedLabels sought;
    if (snapshot == nullptr || !sought.assign(labels, label_count)) return SIZE_MAX;
    const std::span<const uint32_t> sorted = snapshot->set().sorted();
    const std::span<const Series> all = snapshot->set().series();
    const auto name_at = [&](uint32_t index) { return all[index].family->name; };
    const auto is_same = [](const Label& a, const Label& b) {
        return a.name == b.name && a.value == truncated_text(b.value);
    };
    for (const uint32_t& index : std::ranges::equal_range(sorted, truncated_text(text_or_empty(name)), {}, name_at)) {
        if (std::ranges::equal(all[index].labels, sought.span(), is_same))
            return static_cast<size_t>(&index - sorted.data());
    }
    return SIZE_MAX;
}

size_t pertoken_snapshot_decision_count(const pertoken_snapshot* snapshot) {
    return snapshot != nullptr ? snapshot->set().decisions().size() : 0;
}

pertoken_status pertoken_snapshot_decision(const pertoken_snapshot* snapshot, size_t index, pertoken_decision* out) {
    if (index >= pertoken_snapshot_decision_count(snapshot)) return PERTOKEN_INVALID_ARGUMENT;
    const Decision& from = snapshot->set().decisions()[index];
    return status_of(
        write_sized({0, from.pass.data(), from.subject.data(), from.choice.data(), from.has_score, from.score}, out));
}

char* pertoken_snapshot_json(const pertoken_snapshot* snapshot) {
    const MetricSet nothing;
    Text text;
    write_json(text, snapshot != nullptr ? snapshot->set() : nothing);
    return text.take();
}

char* pertoken_snapshot_prometheus(const pertoken_snapshot* snapshot) {
    PrometheusWriter writer;
    if (snapshot != nullptr) writer.add(snapshot->set());
    Text text;
    writer.finish(text);
    return text.take();
}

void pertoken_text_free(char* text) { std::free(text); }

pertoken_status pertoken_distribution_summary(const pertoken_distribution* distribution,
                                              pertoken_histogram_summary* out) {
    const Series* series = series_of(distribution);
    if (series == nullptr) return status_of(write_sized({}, out));
    const Distribution values = series->histogram->view();
    pertoken_histogram_summary summary{.count = values.count,
                                       .sum = static_cast<uint64_t>(values.sum),
                                       .sum_high = static_cast<uint64_t>(values.sum >> 64),
                                       .has_extremes = values.has_extremes,
                                       .min = values.min,
                                       .max = values.max,
                                       .bound_count = series->family->bounds.size()};
    std::ranges::copy(values.log2_buckets(), summary.log2_buckets);
    std::ranges::copy(series->family->bounds, summary.bounds);
    uint64_t so_far = 0;
    for (size_t i = 0; i < std::min(summary.bound_count, values.between_bounds.size()); ++i) {
        summary.counts_up_to[i] = so_far += values.between_bounds[i];
    }
    return status_of(write_sized(summary, out));
}

pertoken_status pertoken_distribution_quantile(const pertoken_distribution* distribution, double q, uint64_t* out) {
    if (out == nullptr || !(q >= 0 && q <= 1)) return PERTOKEN_INVALID_ARGUMENT;
    const Distribution values = distribution != nullptr ? series_of(distribution)->histogram->view() : Distribution{};
    if (values.count == 0) return PERTOKEN_UNAVAILABLE;
    *out = values.quantile(q);
    return PERTOKEN_OK;
}
