#include "analysis/streaming/storage.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/ledger/usage.hpp"

namespace ptk {
namespace {

constexpr uint64_t fewest_clean_steps = 3;

bool could_page_in(const Catalog& catalog, uint32_t site, uint32_t track) {
    return catalog.sites[site].line == Line::op && !catalog.sites[site].weight.empty() &&
           !catalog.tracks[track].is_device();
}

}  // namespace

void StorageAccount::add(const Catalog& catalog, const Step& step, const Ledger& ledger) {
    const std::optional<Usage> usage = usage_of(step);
    const uint64_t bytes = usage ? usage->storage_bytes : 0;
    measured_ = measured_ || usage;
    storage_.bytes += bytes;
    storage_.reading_steps += bytes != 0;
    if (!step.timed()) return;
    const int64_t longest_ns = longest_paging_ns(bytes);
    clean_steps_ += longest_ns == 0;
    (longest_ns != 0 ? tokens_ : clean_tokens_) += std::max(step.input_tokens, 1U);
    if (!usage || longest_ns == 0) return;
    int64_t weight_op_ns = 0;
    for (size_t i = 0; i < step.events.size(); ++i) {
        if (!could_page_in(catalog, step.events[i].site, step.events[i].track)) continue;
        weight_op_ns += ledger.shares[i];
        weight_op_ns_[step.events[i].site] += ledger.shares[i];
    }
    longest_stall_ns_ += std::min(longest_ns, weight_op_ns);
    // A thread that never slept was only descheduled.
    if (usage->sleeps != 0) asleep_ns_ += std::min({usage->off_cpu_ns, longest_ns, weight_op_ns});
}

std::optional<Storage> StorageAccount::report(const Catalog& catalog, const PhaseReport& phase) const {
    if (!measured_) return std::nullopt;
    Storage storage = storage_;
    if (longest_stall_ns_ == 0) return storage;
    if (clean_steps_ < fewest_clean_steps) {
        // With no steps to compare with, all that is known is how long one of the threads slept.
        storage.stall_ns = std::max<int64_t>(asleep_ns_ - phase.slow.not_paging_ns, 0);
        return storage;
    }
    std::map<uint32_t, int64_t> all_ns;
    for (const SiteTotals& totals : phase.sites) {
        if (could_page_in(catalog, totals.site, totals.track)) all_ns[totals.site] += totals.total_ns;
    }
    // A site that only some steps have, such as an expert's, may come out above or below its time in the steps that
    // read nothing. So the stall is the sum over all sites, with the negative ones included.
    int64_t over_ns = 0;
    int64_t under_ns = 0;
    for (const auto& [site, total_ns] : all_ns) {
        const auto found = weight_op_ns_.find(site);
        const int64_t reading_ns = found != weight_op_ns_.end() ? found->second : 0;
        const double excess_ns = static_cast<double>(reading_ns) - static_cast<double>(total_ns - reading_ns) *
                                                                       static_cast<double>(tokens_) /
                                                                       static_cast<double>(clean_tokens_);
        const int64_t ns = std::llround(std::max(excess_ns, -static_cast<double>(phase.timed_wall_ns)));
        (ns > 0 ? over_ns : under_ns) += std::abs(ns);
        if (ns > 0) storage.site_stall_ns[site] = ns;
    }
    const int64_t stall_ns =
        std::max<int64_t>(std::min(over_ns - under_ns, longest_stall_ns_) - phase.slow.not_paging_ns, 0);
    storage.stall_ns = stall_ns;
    for (auto& [site, ns] : storage.site_stall_ns) ns = prorated(ns, stall_ns, over_ns);
    return storage;
}

}  // namespace ptk
