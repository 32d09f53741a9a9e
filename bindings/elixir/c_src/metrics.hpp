// Metrics, decisions and snapshots.
#pragma once

#include "terms.hpp"

namespace ptk::nif {

template <class Metric, pertoken_status (*register_spec)(const pertoken_metric_spec*, Metric*)>
Term metric_register(ErlNifEnv* env, const char* name, const char* help, const char* unit,
                     std::span<pertoken_label> labels, std::span<uint64_t> bounds) {
    const pertoken_metric_spec spec{sizeof spec,   name,          help,          unit,
                                    labels.data(), labels.size(), bounds.data(), bounds.size()};
    Metric metric{};
    const pertoken_status status = register_spec(&spec, &metric);
    return result(env, status, metric);
}

/// `score` is empty, or has one number.
inline pertoken_status decision_record(const char* pass, const char* subject, const char* choice,
                                       std::span<double> score) {
    return pertoken_decision_record(pass, subject, choice, score.empty() ? nullptr : score.data());
}

struct Snapshot {
    pertoken_snapshot* handle;

    ~Snapshot() { pertoken_snapshot_release(handle); }
};

inline const pertoken_snapshot* handle_of(const Snapshot* snapshot) {
    return snapshot != nullptr ? snapshot->handle : nullptr;
}

inline Term histogram_term(ErlNifEnv* env, const pertoken_distribution* values) {
    pertoken_histogram_summary all{.size = sizeof all};
    pertoken_distribution_summary(values, &all);
    const auto extreme = [&](uint64_t value) { return all.has_extremes ? encode(env, value) : nil(env); };
    const auto quantile = [&](double q) {
        uint64_t value = 0;
        return pertoken_distribution_quantile(values, q, &value) == PERTOKEN_OK ? encode(env, value) : nil(env);
    };
    const auto bucket = [&](size_t i) { return tuple(env, all.bounds[i], all.counts_up_to[i]); };
    const auto log2_bucket = [&](size_t i) { return all.log2_buckets[i]; };
    return map(env, "count", all.count, "sum", tuple(env, all.sum_high, all.sum), "min", extreme(all.min), "max",
               extreme(all.max), "p50", quantile(0.5), "p90", quantile(0.9), "p99", quantile(0.99), "buckets",
               list(env, all.bound_count, bucket), "log2_buckets", list(env, std::size(all.log2_buckets), log2_bucket));
}

inline Term metric_term(ErlNifEnv* env, const pertoken_snapshot* snapshot, size_t index) {
    constexpr std::array kinds{"counter", "gauge", "histogram"};
    pertoken_metric metric{.size = sizeof metric};
    pertoken_snapshot_metric(snapshot, index, &metric);
    const Term value = metric.kind == PERTOKEN_METRIC_COUNTER ? encode(env, metric.counter)
                       : metric.kind == PERTOKEN_METRIC_GAUGE ? encode(env, metric.gauge)
                                                              : histogram_term(env, metric.histogram);
    const auto label = [&](size_t i) { return tuple(env, metric.labels[i].name, metric.labels[i].value); };
    return map(env, "name", metric.name, "help", metric.help, "unit", metric.unit, "labels",
               list(env, metric.label_count, label), "kind", atom(env, kinds[metric.kind]), "value", value);
}

inline Term decision_term(ErlNifEnv* env, const pertoken_snapshot* snapshot, size_t index) {
    pertoken_decision decision{.size = sizeof decision};
    pertoken_snapshot_decision(snapshot, index, &decision);
    return map(env, "pass", decision.pass, "subject", decision.subject, "choice", decision.choice, "score",
               decision.has_score ? encode(env, decision.score) : nil(env));
}

/// Every cell that is not empty.
inline Term read_table_term(ErlNifEnv* env, const pertoken_read_table* table) {
    constexpr std::array sources{"prefill", "demand", "prefetch"};
    uint32_t kinds = 0;
    while (pertoken_read_table_kind(table, kinds) != nullptr) ++kinds;
    const uint32_t layers = pertoken_read_table_layers(table);
    ERL_NIF_TERM cells = enif_make_list(env, 0);
    for (size_t index = size_t{layers} * kinds * sources.size(); index-- != 0;) {
        const auto layer = static_cast<uint32_t>(index / sources.size() / kinds);
        const auto kind = static_cast<uint32_t>(index / sources.size() % kinds);
        const auto source = static_cast<uint32_t>(index % sources.size());
        pertoken_read_cell cell{.size = sizeof cell};
        pertoken_read_table_total(table, layer, kind, source, &cell);
        if (cell.requested_reads == 0 && cell.completed_reads == 0 && cell.failed_reads == 0) continue;
        const Term made =
            map(env, "layer", layer, "kind", pertoken_read_table_kind(table, kind), "source",
                atom(env, sources[source]), "requested_reads", cell.requested_reads, "requested_bytes",
                cell.requested_bytes, "completed_reads", cell.completed_reads, "failed_reads", cell.failed_reads,
                "read_bytes", cell.read_bytes, "read_ns", cell.read_ns, "longest_read_ns", cell.longest_read_ns);
        cells = enif_make_list_cell(env, made.raw, cells);
    }
    const auto kind_name = [&](size_t kind) { return pertoken_read_table_kind(table, kind); };
    return map(env, "name", pertoken_read_table_name(table), "layers", layers, "kinds", list(env, kinds, kind_name),
               "cells", Term{cells});
}

/// Takes over the reference to `snapshot`.
inline Term snapshot_term(ErlNifEnv* env, pertoken_snapshot* snapshot) {
    size_t tables = 0;
    while (pertoken_snapshot_read_table(snapshot, tables) != nullptr) ++tables;
    const auto metric = [&](size_t i) { return metric_term(env, snapshot, i); };
    const auto decision = [&](size_t i) { return decision_term(env, snapshot, i); };
    const auto table = [&](size_t i) { return read_table_term(env, pertoken_snapshot_read_table(snapshot, i)); };
    return map(env, "metrics", list(env, pertoken_snapshot_metric_count(snapshot), metric), "decisions",
               list(env, pertoken_snapshot_decision_count(snapshot), decision), "reads", list(env, tables, table),
               "ref", make_resource<Snapshot>(env, snapshot));
}

inline Term snapshot_take(ErlNifEnv* env) { return snapshot_term(env, pertoken_snapshot_take()); }

inline Term snapshot_subtract(ErlNifEnv* env, Snapshot* later, Snapshot* earlier) {
    return snapshot_term(env, pertoken_snapshot_subtract(handle_of(later), handle_of(earlier)));
}

inline Term histogram_snapshot(ErlNifEnv* env, pertoken_histogram histogram) {
    const Snapshot snapshot{pertoken_histogram_snapshot(histogram)};
    pertoken_metric metric{.size = sizeof metric};
    pertoken_snapshot_metric(snapshot.handle, 0, &metric);
    return histogram_term(env, metric.histogram);
}

inline Term read_tracker_snapshot(ErlNifEnv* env, pertoken_read_tracker tracker) {
    const Snapshot snapshot{pertoken_read_tracker_snapshot(tracker)};
    return read_table_term(env, pertoken_snapshot_read_table(snapshot.handle, 0));
}

template <char* (*write)(const pertoken_snapshot*)>
Term snapshot_text(ErlNifEnv* env, Snapshot* snapshot) {
    return take_text(env, write(handle_of(snapshot)));
}

}  // namespace ptk::nif
