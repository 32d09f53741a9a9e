#include "analysis/ledger/running_totals.hpp"

namespace ptk {

Window RunningTotals::add(const Catalog& catalog, const Step& step) {
    ++steps_;
    const Window window = windows_.next(catalog, step);
    const CpuUse cpu_use = workers_.cpu_use(catalog, step, window);
    const Lane& lane = catalog.lanes[step.lane];
    std::pair key{lane.model, lane.role};
    if (models_.size() >= most_models && !models_.contains(key)) key.first = rest_name;
    PhaseTotals& totals = models_[key][index_of(step.phase)];
    totals.between_ns += window.between_ns;
    if (!step.timed()) return window;
    const Ledger& ledger = ledgers_.build(catalog, step, window);
    ++totals.timed_steps;
    totals.lines += ledger.lines;
    totals.workers += workers_.split(catalog, step, ledger, cpu_use);
    totals.measured_lines |= ledger.seen_lines | catalog.processes[lane.process].measured_lines;
    totals.sites.add(step, ledger);
    return window;
}

std::vector<Row> RunningTotals::ops(const Catalog& catalog, const PhaseTotals& phase) {
    std::vector<Row> rows;
    Row rest{{}, std::string{rest_name}};
    for (Row& row : group_ops(catalog, phase.sites.rows(), Grouping::op)) {
        const std::pair key{row.name, row.device};
        if (named_ops_.size() < most_ops && row.name != rest_name) named_ops_.insert(key);
        if (named_ops_.contains(key)) {
            rows.push_back(std::move(row));
        } else {
            rest += row;
        }
    }
    if (rest.count != 0) rows.push_back(std::move(rest));
    return rows;
}

}  // namespace ptk
