#include "analysis/diff/batches.hpp"

namespace ptk {

Batch& Batch::operator+=(const Batch& other) {
    steps += other.steps;
    tokens += other.tokens;
    wall_ns += other.wall_ns;
    between_ns += other.between_ns;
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

void StepBatches::Cut::add(const Batch& step) {
    ++steps;
    open += step;
    if (open.steps < length) return;
    whole.push_back(open_batch());
    open = {};
    open_sites = {};
    if (whole.size() < most_batches) return;
    std::vector<Batch> merged(most_batches / 2);
    for (size_t i = 0; i < most_batches; ++i) merged[i / 2] += whole[i];
    whole = std::move(merged);
    length *= 2;
}

void StepBatches::Cut::add_held() {
    for (const Batch& step : held) add(step);
    held.clear();
}

void StepBatches::add(const Step& step, const StepRecord& record, const Ledger& ledger) {
    Cut& cut = cuts_[{step.lane, step.phase}];
    Batch one{1, has_prompt(step.phase) ? step.input_tokens : step.output_tokens, record.window.wall_ns(),
              record.window.between_ns};
    for (const CountValue& count : step.counts) one.counts[count.count] += count.value;
    if (step.incomplete) {
        cut.held.push_back(std::move(one));
        return;
    }
    cut.add_held();
    if (step.timed()) {
        one.timed_steps = 1;
        one.lines = ledger.lines;
        cut.open_sites.add(step, ledger);
    }
    cut.add(one);
}

std::vector<Batch> StepBatches::of(uint32_t lane, Phase phase) const {
    const auto found = cuts_.find({lane, phase});
    if (found == cuts_.end()) return {};
    Cut cut = found->second;
    if (cut.held.size() > cut.steps) cut.add_held();
    if (cut.open.steps != 0) cut.whole.push_back(cut.open_batch());
    return std::move(cut.whole);
}

}  // namespace ptk
