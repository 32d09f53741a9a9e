#include "analysis/streaming/storage.hpp"

#include <algorithm>

#include "analysis/usage.hpp"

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
    clean_steps_ += bytes == 0;
    (bytes != 0 ? tokens_ : clean_tokens_) += std::max(step.input_tokens, 1U);
    if (!usage || bytes == 0) return;
    int64_t weight_op_ns = 0;
    for (size_t i = 0; i < step.events.size(); ++i) {
        if (could_page_in(catalog, step.events[i].site, step.events[i].track)) weight_op_ns += ledger.shares[i];
    }
    weight_op_ns_ += weight_op_ns;
    off_cpu_ns_ += std::min(usage->off_cpu_ns, weight_op_ns);
}

std::optional<Storage> StorageAccount::report(const Catalog& catalog, const PhaseReport& phase) const {
    if (!measured_) return std::nullopt;
    Storage storage = storage_;
    if (weight_op_ns_ == 0) return storage;
    // With no steps to compare with, all that is known is how long one of the threads slept.
    storage.stall_ns = off_cpu_ns_;
    if (clean_steps_ < fewest_clean_steps) return storage;
    int64_t clean_ns = -weight_op_ns_;
    for (const SiteTotals& totals : phase.sites) {
        if (could_page_in(catalog, totals.site, totals.track)) clean_ns += totals.total_ns;
    }
    const double expected_ns =
        static_cast<double>(clean_ns) * static_cast<double>(tokens_) / static_cast<double>(clean_tokens_);
    storage.stall_ns = std::max<int64_t>(weight_op_ns_ - static_cast<int64_t>(expected_ns), 0);
    return storage;
}

}  // namespace ptk
