// Counters, gauges, histograms, decisions and snapshots.
#include <memory>
#include <new>

#include "parts.hpp"

namespace ptk::python {
namespace {

using nb::handle;

template <class Handle, pertoken_status (*Register)(const pertoken_metric_spec*, Handle*)>
uint32_t register_metric(handle name, handle help, handle unit, const nb::dict& labels, handle bounds) {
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
    Handle made{};
    check(Register(&spec, &made), name);
    return made.id;
}

struct Snapshot {
    std::shared_ptr<pertoken_snapshot> held;
};

nb::object quantile(const Snapshot& snapshot, size_t index, handle q) {
    pertoken_metric metric{.size = sizeof(metric)};
    pertoken_snapshot_metric(snapshot.held.get(), index, &metric);
    uint64_t value = 0;
    const pertoken_status status = pertoken_distribution_quantile(metric.histogram, real(q, "q"), &value);
    if (status == PERTOKEN_INVALID_ARGUMENT) throw nb::value_error("q must be from 0 to 1");
    return status == PERTOKEN_OK ? nb::cast(value) : nb::none();
}

}  // namespace

nb::object adopt(pertoken_snapshot* snapshot) {
    if (snapshot == nullptr) throw std::bad_alloc{};
    return nb::cast(Snapshot{{snapshot, pertoken_snapshot_release}});
}

void bind_metrics(nb::module_& module) {
    module.def("counter_register", register_metric<pertoken_counter, pertoken_counter_register>);
    module.def("counter_add", [](uint32_t id, handle amount) { pertoken_counter_add({id}, whole(amount, "amount")); });
    module.def("counter_value", [](uint32_t id) { return pertoken_counter_value({id}); });
    module.def("counter_reset", [](uint32_t id) { pertoken_counter_reset({id}); });

    module.def("gauge_register", register_metric<pertoken_gauge, pertoken_gauge_register>);
    module.def("gauge_set", [](uint32_t id, handle value) { pertoken_gauge_set({id}, real(value, "value")); });
    module.def("gauge_add", [](uint32_t id, handle amount) { pertoken_gauge_add({id}, real(amount, "amount")); });
    module.def("gauge_value", [](uint32_t id) { return pertoken_gauge_value({id}); });

    module.def("histogram_register", register_metric<pertoken_histogram, pertoken_histogram_register>);
    module.def("histogram_record",
               [](uint32_t id, handle value) { pertoken_histogram_record({id}, whole(value, "value")); });
    module.def("histogram_record_since",
               [](uint32_t id, uint64_t start) { pertoken_histogram_record_since({id}, {start}); });
    module.def("histogram_snapshot", [](uint32_t id) { return adopt(pertoken_histogram_snapshot({id})); });

    module.def("decision_record", [](handle pass, handle subject, handle choice, bool has_score, handle score) {
        const double number = real(score, "score");
        // Past the limit, the runtime counts the loss.
        pertoken_decision_record(text(pass, "the pass").c_str(), text(subject, "subject").c_str(),
                                 text(choice, "choice").c_str(), has_score ? &number : nullptr);
    });
}

void bind_snapshots(nb::module_& module) {
    module.def("snapshot_take", [] { return adopt(pertoken_snapshot_take()); });
    nb::class_<Snapshot>(module, "Snapshot")
        .def("json", [](const Snapshot& self) { return adopt(pertoken_snapshot_json(self.held.get())); })
        .def("prometheus", [](const Snapshot& self) { return adopt(pertoken_snapshot_prometheus(self.held.get())); })
        .def("since",
             [](const Snapshot& self, const Snapshot& earlier) {
                 return adopt(pertoken_snapshot_subtract(self.held.get(), earlier.held.get()));
             })
        .def("find",
             [](const Snapshot& self, handle name, const nb::dict& labels) {
                 const Labels pairs{labels};
                 const size_t index =
                     pertoken_snapshot_find(self.held.get(), text(name, "name").c_str(), pairs.data(), pairs.size());
                 return index == SIZE_MAX ? nb::none() : nb::cast(index);
             })
        .def("quantile", quantile)
        .def("read_total", [](const Snapshot& self, int64_t layer, int64_t kind, int64_t source) {
            pertoken_read_cell cell{.size = sizeof(cell)};
            pertoken_read_table_total(pertoken_snapshot_read_table(self.held.get(), 0), layer, kind, source, &cell);
            return adopt(pertoken_read_cell_json(&cell));
        });
}

}  // namespace ptk::python
