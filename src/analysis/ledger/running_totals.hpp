// The ledger and the ops of an endless run, as totals that only rise and whose number is bounded.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "analysis/ledger/ledger.hpp"
#include "analysis/ledger/site_table.hpp"
#include "analysis/ledger/workers.hpp"

namespace ptk {

class RunningTotals {
public:
    /// Models and ops past these limits are added up under this name.
    static constexpr size_t most_models = 32;
    static constexpr size_t most_ops = 128;
    static constexpr std::string_view rest_name = "(other)";

    struct PhaseTotals {
        /// Over all steps. The rest is over the timed ones.
        int64_t between_ns = 0;
        uint64_t timed_steps = 0;
        WorkerTimes workers;
        LineTimes lines{};
        uint64_t measured_lines = 0;
        SiteTable sites;
    };
    /// By model and role, as each was when its step was added.
    using Models = std::map<std::pair<std::string, Role>, std::array<PhaseTotals, phase_count>>;

    /// Call it for every step of one process, in order. Returns the step's window.
    Window add(const Catalog& catalog, const Step& step);
    void add_unattributed(const Catalog& catalog, const EventSet& events) {
        windows_.add_unattributed(catalog, events);
    }

    uint64_t steps() const { return steps_; }
    const Models& models() const { return models_; }
    /// By op and device. One that has had a row keeps it.
    std::vector<Row> ops(const Catalog& catalog, const PhaseTotals& phase);

private:
    WindowTracker windows_;
    WorkerTracker workers_;
    LedgerBuilder ledgers_;
    uint64_t steps_ = 0;
    Models models_;
    std::set<std::pair<std::string, std::string>> named_ops_;
};

}  // namespace ptk
