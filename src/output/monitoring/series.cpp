#include "output/monitoring/series.hpp"

#include <algorithm>
#include <new>
#include <vector>

namespace ptk {
namespace {

constexpr Family analysed_family{"pertoken_analysed_steps", MetricKind::counter, "Steps that this sidecar has read."};
constexpr Family timed_family{"pertoken_ledger_steps", MetricKind::counter,
                              "Fully timed steps, which the ledger and op series cover."};
constexpr Family ledger_family{"pertoken_ledger_ns", MetricKind::counter, "The time of fully timed steps, by line.",
                               nanosecond_unit};
constexpr Family op_time_family{"pertoken_op_ns", MetricKind::counter, "Each op's part of the ledger's op line.",
                                nanosecond_unit};
constexpr Family op_calls_family{"pertoken_op_calls", MetricKind::counter, "Ops that ran in fully timed steps."};
constexpr Family between_family{"pertoken_between_steps_ns", MetricKind::counter,
                                "Time between steps while work was waiting.", nanosecond_unit};
constexpr Family workers_family{"pertoken_worker_ns", MetricKind::counter,
                                "The time of ops on the CPU, by what their threads were doing.", nanosecond_unit};

}  // namespace

void SeriesBuilder::add(const Family& family, std::initializer_list<Label> labels, uint64_t value) {
    const Family*& copy = copies_[&family];
    if (copy == nullptr) copy = set_.add_family(family);
    std::vector<Label> kept{labels};
    std::erase_if(kept, [](const Label& label) { return label.value.empty(); });
    Series* series = set_.add_series(copy, kept);
    if (series == nullptr) throw std::bad_alloc{};
    series->counter = value;
    series->gauge = static_cast<double>(value);
}

void add_analysis_series(SeriesBuilder& out, const Catalog& catalog, RunningTotals& totals) {
    out.add(analysed_family, {}, totals.steps());
    for (const auto& [key, phases] : totals.models()) {
        for (size_t i = 0; i < phase_count; ++i) {
            const RunningTotals::PhaseTotals& each = phases[i];
            if (each.timed_steps == 0) continue;
            const Label model{"model", key.first};
            const Label role{"role", name_of(key.second)};
            const Label phase{"phase", phase_names[i]};
            out.add(timed_family, {model, role, phase}, each.timed_steps);
            for (size_t line = 0; line < line_count; ++line) {
                if ((each.measured_lines & bit_of(line)) == 0 && each.lines[line] == 0) continue;
                out.add(ledger_family, {model, role, phase, {"line", line_names[line]}},
                        static_cast<uint64_t>(each.lines[line]));
            }
            out.add(between_family, {model, role, phase}, static_cast<uint64_t>(each.between_ns));
            for (const auto& [state, ns] : worker_states(each.workers)) {
                out.add(workers_family, {model, role, phase, {"state", state}}, static_cast<uint64_t>(ns));
            }
            for (const Row& op : totals.ops(catalog, each)) {
                const std::initializer_list<Label> labels{model, role, phase, {"op", op.name}, {"device", op.device}};
                out.add(op_time_family, labels, static_cast<uint64_t>(op.total_ns));
                out.add(op_calls_family, labels, op.count);
            }
        }
    }
}

}  // namespace ptk
