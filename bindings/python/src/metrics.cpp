// Counters, gauges, histograms, decisions and snapshots.
#include <memory>
#include <new>

#include "parts.hpp"

namespace ptk::python {
namespace {

template <class Metric, pertoken_status (*Register)(const pertoken_metric_spec*, Metric*)>
uint32_t register_metric(Handle name, Handle help, Handle unit, Handle labels, Handle bounds) {
    const std::string name_text = text(name, "name");
    const std::string help_text = text(help, "help");
    const std::string unit_text = text(unit, "unit");
    const Labels pairs{labels};
    const std::vector<uint64_t> numbers = wholes(bounds, "a bound");
    const pertoken_metric_spec spec{.size = sizeof(spec),
                                    .name = name_text.c_str(),
                                    .help = help_text.c_str(),
                                    .unit = unit_text.c_str(),
                                    .labels = pairs.data(),
                                    .label_count = pairs.size(),
                                    .bounds = numbers.data(),
                                    .bound_count = numbers.size()};
    Metric made{};
    check(Register(&spec, &made), name);
    return made.id;
}

template <class Metric, pertoken_status (*Register)(const pertoken_metric_spec*, Metric*)>
void define_register(Handle module, const char* function) {
    define(module, function, [](Handle name, Handle help, Handle unit, Handle labels, Handle bounds) {
        return register_metric<Metric, Register>(name, help, unit, labels, bounds);
    });
}

struct Snapshot {
    Object json() const { return adopt(pertoken_snapshot_json(held.get())); }
    Object prometheus() const { return adopt(pertoken_snapshot_prometheus(held.get())); }
    Object since(Handle earlier) const {
        return adopt(pertoken_snapshot_subtract(held.get(), Class<Snapshot>::checked(earlier).held.get()));
    }

    Object find(Handle name, Handle labels) const {
        const Labels pairs{labels};
        const size_t index = pertoken_snapshot_find(held.get(), text(name, "name").c_str(), pairs.data(), pairs.size());
        return index == SIZE_MAX ? none() : to_python(index);
    }

    Object quantile(size_t index, Handle q) const {
        pertoken_metric metric{.size = sizeof(metric)};
        pertoken_snapshot_metric(held.get(), index, &metric);
        uint64_t value = 0;
        const pertoken_status status = pertoken_distribution_quantile(metric.histogram, real(q, "q"), &value);
        if (status != PERTOKEN_INVALID_ARGUMENT) return status == PERTOKEN_OK ? to_python(value) : none();
        PyErr_SetString(PyExc_ValueError, "q must be from 0 to 1");
        throw Raised{};
    }

    Object read_total(int64_t layer, int64_t kind, int64_t source) const {
        pertoken_read_cell cell{.size = sizeof(cell)};
        pertoken_read_table_total(pertoken_snapshot_read_table(held.get(), 0), layer, kind, source, &cell);
        return adopt(pertoken_read_cell_json(&cell));
    }

    std::shared_ptr<pertoken_snapshot> held;
};

}  // namespace

Object adopt(pertoken_snapshot* snapshot) {
    if (snapshot == nullptr) throw std::bad_alloc{};
    return Class<Snapshot>::make({{snapshot, pertoken_snapshot_release}});
}

void bind_metrics(Handle module) {
    define_register<pertoken_counter, pertoken_counter_register>(module, "counter_register");
    define(module, "counter_add",
           [](uint32_t id, Handle amount) { pertoken_counter_add({id}, whole(amount, "amount")); });
    define(module, "counter_value", [](uint32_t id) { return pertoken_counter_value({id}); });
    define(module, "counter_reset", [](uint32_t id) { pertoken_counter_reset({id}); });

    define_register<pertoken_gauge, pertoken_gauge_register>(module, "gauge_register");
    define(module, "gauge_set", [](uint32_t id, Handle value) { pertoken_gauge_set({id}, real(value, "value")); });
    define(module, "gauge_add", [](uint32_t id, Handle amount) { pertoken_gauge_add({id}, real(amount, "amount")); });
    define(module, "gauge_value", [](uint32_t id) { return pertoken_gauge_value({id}); });

    define_register<pertoken_histogram, pertoken_histogram_register>(module, "histogram_register");
    define(module, "histogram_record",
           [](uint32_t id, Handle value) { pertoken_histogram_record({id}, whole(value, "value")); });
    define(module, "histogram_record_since",
           [](uint32_t id, uint64_t start) { pertoken_histogram_record_since({id}, {start}); });
    define(module, "histogram_snapshot", [](uint32_t id) { return adopt(pertoken_histogram_snapshot({id})); });

    define(module, "decision_record", [](Handle pass, Handle subject, Handle choice, bool has_score, Handle score) {
        const double number = real(score, "score");
        // Past the limit, the runtime counts the loss.
        pertoken_decision_record(text(pass, "the pass").c_str(), text(subject, "subject").c_str(),
                                 text(choice, "choice").c_str(), has_score ? &number : nullptr);
    });
}

void bind_snapshots(Handle module) {
    define(module, "snapshot_take", [] { return adopt(pertoken_snapshot_take()); });
    using Made = Class<Snapshot>;
    Made::add_to(module, "pertoken._native.Snapshot",
                 {Made::method<&Snapshot::json>("json"), Made::method<&Snapshot::prometheus>("prometheus"),
                  Made::method<&Snapshot::since>("since"), Made::method<&Snapshot::find>("find"),
                  Made::method<&Snapshot::quantile>("quantile"), Made::method<&Snapshot::read_total>("read_total")});
}

}  // namespace ptk::python
