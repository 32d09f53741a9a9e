#include "analysis/findings/line_findings.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/findings/usual_sites.hpp"
#include "core/own_work.hpp"

namespace ptk {
namespace {

/// A step needs one wait and one commit, and a few more do no harm.
constexpr double fewest_to_blame = 8;

class Claims {
public:
    Claims(const Catalog& catalog, const PhaseReport& phase, EngineKind engine)
        : catalog_(catalog),
          phase_(phase),
          is_lazy_(engine == EngineKind::mlx),
          spans_(group_spans(catalog, usual_sites(phase))) {
        // What slow steps added is no fault of the usual step.
        for (size_t i = 0; i < line_count; ++i) {
            left_[i] = std::max<int64_t>(phase.lines[i] - phase.slow.extra_lines[i], 0);
        }
        std::erase_if(spans_, [this](const Row& span) {
            const bool ours = span.line == Line::host && span.name == PERTOKEN_OWN_WORK;
            if (ours) left_[Line::host] = std::max<int64_t>(left_[Line::host] - span.total_ns, 0);
            return ours;
        });
        for (const SiteTotals& totals : phase.sites) {
            if (catalog.sites[totals.site].line == Line::op) ops_ += static_cast<double>(totals.count);
        }
        ops_ /= static_cast<double>(phase.timed_steps);
    }

    std::vector<Finding> all() {
        claim_round_trips(FindingKind::syncs, waits(), {Line::sync, Line::gap});
        claim_round_trips(FindingKind::commits, count("commits"), {Line::gap});
        if (const double each = waits().value_or(0); each >= 2) take(Line::sync, 1 / each);
        claim_line(FindingKind::syncs, Line::sync, waits());
        claim_line(FindingKind::encode, Line::encode, count("dispatches"));
        claim_line(FindingKind::gaps, Line::gap, count("barriers"));
        claim_line(FindingKind::allocations, Line::alloc, count("cold_allocs"));
        claim_line(FindingKind::transfers, Line::transfer, calls(Line::transfer));
        claim_line(FindingKind::weights, Line::read, calls(Line::read));
        claim_line(FindingKind::sampling, Line::sample, std::nullopt);
        claim_line(FindingKind::host, Line::host, std::nullopt);
        claim_line(FindingKind::comm, Line::comm, calls(Line::comm));
        for (const RecurringStall& stall : phase_.slow.recurring) claim_stall(stall);
        claim_long_stall();
        claim_paging();
        return std::move(findings_);
    }

private:
    std::optional<double> count(std::string_view name) const {
        const auto index = static_cast<size_t>(std::ranges::find(catalog_.counts, name) - catalog_.counts.begin());
        const uint64_t total = index < phase_.counts.size() ? phase_.counts[index].value_or(0) : 0;
        if (total == 0) return std::nullopt;
        return static_cast<double>(total) / static_cast<double>(phase_.steps);
    }

    std::optional<double> calls(Line line) const {
        uint64_t total = 0;
        for (const Row& span : spans_) total += span.line == line ? span.count : 0;
        if (total == 0) return std::nullopt;
        return static_cast<double>(total) / static_cast<double>(phase_.timed_steps);
    }

    std::optional<double> waits() const {
        const std::optional<double> counted = count("sync_waits");
        if (is_lazy_) {
            const double reads = count("item_reads").value_or(0) + count("blob_reads").value_or(0);
            return std::max({counted.value_or(0), count("evals").value_or(0), reads});
        }
        return counted ? counted : calls(Line::sync);
    }

    int64_t take(Line line, double share) {
        const int64_t ns = std::llround(static_cast<double>(left_[line]) * share);
        left_[line] -= ns;
        return ns;
    }

    Finding* find(FindingKind kind) {
        const auto found = std::ranges::find(findings_, kind, &Finding::kind);
        return found != findings_.end() ? &*found : nullptr;
    }

    /// Each wait or commit leaves the device idle until the next launch has been encoded and has arrived. With one
    /// a step, only the first launch would be waited for.
    void claim_round_trips(FindingKind kind, std::optional<double> trips, std::initializer_list<Line> lines) {
        if (!trips || ops_ == 0 || *trips < std::clamp(ops_ / 2, 3.0, fewest_to_blame)) return;
        if (kind == FindingKind::commits && (find(FindingKind::syncs) != nullptr || *trips < ops_ / 4)) return;
        const double needless = 1 - 1 / *trips;
        Finding finding{.kind = kind, .line = Line::encode, .per_step = trips};
        int64_t most_ns = finding.recoverable_ns =
            take(Line::encode, needless * (is_lazy_ ? 1 : std::min(*trips / ops_, 1.0)));
        for (const Line line : lines) {
            const int64_t ns = take(line, needless);
            finding.recoverable_ns += ns;
            if (ns > most_ns) finding.line = line;
            most_ns = std::max(most_ns, ns);
        }
        findings_.push_back(finding);
    }

    void claim_line(FindingKind kind, Line line, std::optional<double> per_step) {
        if (find(kind) != nullptr) return;
        Finding finding{.kind = kind, .line = line, .recoverable_ns = take(line, 1), .per_step = per_step};
        const int64_t usual_ns = phase_.lines[line] - phase_.slow.extra_lines[line];
        const auto span = std::ranges::find(spans_, line, &Row::line);
        if (span != spans_.end() && span->total_ns > 0 && span->total_ns >= usual_ns / 4) {
            finding.subject = span->name;
            finding.subject_ns = span->total_ns;
        }
        findings_.push_back(std::move(finding));
    }

    void claim_stall(const RecurringStall& stall) {
        if (stall.line == Line::read) {
            find(FindingKind::weights)->recoverable_ns += stall.extra_ns;
            return;
        }
        findings_.push_back({.kind = FindingKind::stalls,
                             .line = stall.line,
                             .recoverable_ns = stall.extra_ns,
                             .subject = stall.subject,
                             .subject_ns = stall.extra_ns,
                             .per_step = static_cast<double>(stall.steps) / static_cast<double>(phase_.timed_steps)});
    }

    /// One stall is no pattern, but a verdict cannot pass over one that took a third of the run.
    void claim_long_stall() {
        if (phase_.slow.slowest.empty()) return;
        const SlowStep& step = phase_.slow.slowest.front();
        const bool is_claimed =
            std::ranges::find(phase_.slow.recurring, step.line, &RecurringStall::line) != phase_.slow.recurring.end();
        const bool is_programs = step.cause == SlowCause::line || step.cause == SlowCause::blocked;
        if (is_claimed || !is_programs || step.line == Line::op || step.line_extra_ns < phase_.timed_wall_ns / 3)
            return;
        claim_stall({step.line, step.subject, 1, step.line_extra_ns});
    }

    void claim_paging() {
        const int64_t stall_ns = paging_ns(phase_);
        Finding& weights = *find(FindingKind::weights);
        if (stall_ns <= weights.recoverable_ns) return;
        weights = {.kind = FindingKind::weights,
                   .line = Line::op,
                   .recoverable_ns = weights.recoverable_ns + stall_ns,
                   .estimated = true};
    }

    const Catalog& catalog_;
    const PhaseReport& phase_;
    /// It builds a step's graph while the last one runs, unless something in the graph is waited for.
    bool is_lazy_;
    std::vector<Row> spans_;
    LineTimes left_{};
    double ops_ = 0;  ///< a step
    std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_in_lines(const Catalog& catalog, const PhaseReport& phase, EngineKind engine) {
    return Claims{catalog, phase, engine}.all();
}

}  // namespace ptk
