#include "analysis/diff/batches.hpp"

namespace ptk {

Batch& Batch::operator+=(const Batch& other) {
    steps += other.steps;
    tokens += other.tokens;
    wall_ns += other.wall_ns;
    for (const auto& [count, value] : other.counts) counts[count] += value;
    timed_steps += other.timed_steps;
    lines += other.lines;
    for (const auto& [site, ns] : other.site_ns) site_ns[site] += ns;
    return *this;
}

Batch StepBatches::Cut::open_batch() const {
    Batch batch = open;
    for (const SiteTotals& row : open_sites.rows()) batch.site_ns[{row.site, row.track}] = row.total_ns;
    return batch;
}

void StepBatches::add(const Step& step, const StepRecord& record, const Ledger& ledger) {
    Cut& cut = cuts_[{step.lane, step.phase}];
    ++cut.open.steps;
    cut.open.tokens += step.phase == Phase::prefill ? step.input_tokens : step.output_tokens;
    cut.open.wall_ns += record.window.wall_ns();
    for (const CountValue& count : step.counts) cut.open.counts[count.count] += count.value;
    if (step.timed()) {
        ++cut.open.timed_steps;
        cut.open.lines += ledger.lines;
        cut.open_sites.add(step, ledger);
    }
    if (cut.open.steps < cut.length) return;
    cut.whole.push_back(cut.open_batch());
    cut.open = {};
    cut.open_sites = {};
    if (cut.whole.size() < most_batches) return;
    std::vector<Batch> merged(most_batches / 2);
    for (size_t i = 0; i < most_batches; ++i) merged[i / 2] += cut.whole[i];
    cut.whole = std::move(merged);
    cut.length *= 2;
}

std::vector<Batch> StepBatches::of(uint32_t lane, Phase phase) const {
    const auto cut = cuts_.find({lane, phase});
    if (cut == cuts_.end()) return {};
    std::vector<Batch> batches = cut->second.whole;
    if (cut->second.open.steps != 0) batches.push_back(cut->second.open_batch());
    return batches;
}

}  // namespace ptk
