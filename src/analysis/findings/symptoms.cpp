#include "analysis/findings/symptoms.hpp"

#include <algorithm>

#include "analysis/findings/dominant_op.hpp"
#include "analysis/findings/line_findings.hpp"
#include "analysis/findings/machine.hpp"

namespace ptk {
namespace {

Finding between_steps(const Evidence& evidence) {
    const PhaseReport& phase = evidence.report;
    const auto of_timed = [&](int64_t ns) { return prorated(ns, phase.timed_wall_ns, phase.wall_ns); };
    Finding finding{.kind = FindingKind::between_steps, .recoverable_ns = of_timed(phase.between_ns)};
    const std::vector<Row> rows = between_rows(evidence.catalog, phase);
    if (!rows.empty() && rows.front().total_ns >= phase.between_ns / 4) {
        finding.line = rows.front().line;
        finding.subject = rows.front().name;
        finding.subject_ns = of_timed(rows.front().total_ns);
    }
    return finding;
}

/// The user of a prebuilt engine can change the sampler, whether it is slow in every step or in some.
void advise_on_sampling(const Evidence& evidence, std::vector<Finding>& findings) {
    const auto is_stall = [](const Finding& each) {
        return each.kind == FindingKind::stalls && each.line == Line::sample;
    };
    Finding& sampling = *std::ranges::find(findings, FindingKind::sampling, &Finding::kind);
    for (const Finding& stall : findings) {
        if (!is_stall(stall)) continue;
        sampling.recoverable_ns += stall.recoverable_ns;
        if (stall.subject != sampling.subject && stall.subject_ns <= sampling.subject_ns) continue;
        sampling.subject_ns = stall.subject_ns + (stall.subject == sampling.subject ? sampling.subject_ns : 0);
        sampling.subject = stall.subject;
    }
    if (sampling.subject != "grammar") sampling.change = evidence.change(Setting::plain_sampling);
    // A server's clients choose their own samplers, and the usual chain is no cure for itself.
    const bool is_server = evidence.catalog.processes[evidence.lane.process].program == "llama-server";
    sampling.worth_trying = sampling.change && (is_server || sampling.subject == "sample");
    std::erase_if(findings, is_stall);
}

}  // namespace

bool is_plain_mistake(const Evidence& evidence, const Finding& finding) {
    // So many evals or reads a step may cost little on a CPU, but cost far more on a GPU.
    constexpr double most_evals_excused = 16;
    return finding.kind == FindingKind::syncs && evidence.engine == EngineKind::mlx &&
           finding.per_step.value_or(0) >= most_evals_excused;
}

void check_symptoms(const Evidence& evidence, Verdict& verdict) {
    const PhaseReport& phase = evidence.report;
    const auto found = [&](FindingKind kind) {
        return std::ranges::find(verdict.findings, kind, &Finding::kind) != verdict.findings.end();
    };
    std::vector<Finding> symptoms;
    if (evidence.phase != Phase::other) symptoms.push_back(between_steps(evidence));
    if (!verdict.inconclusive || verdict.inconclusive == Inconclusive::no_ops) {
        std::ranges::move(find_in_lines(evidence.catalog, phase, evidence.engine), std::back_inserter(symptoms));
        if (evidence.engine != EngineKind::instrumented) advise_on_sampling(evidence, symptoms);
        const bool ops_are_explained = found(FindingKind::attention) || found(FindingKind::no_cache) ||
                                       found(FindingKind::small_batches) || found(FindingKind::instruction_set);
        if (phase.lines[Line::op] != 0) verdict.checked.push_back(FindingKind::dominant_op);
        if (auto dominant = find_dominant_op(evidence.catalog, phase); dominant && !ops_are_explained) {
            symptoms.push_back(std::move(*dominant));
        }
    }
    // A thread that has lost its CPU is slow wherever it happens to be.
    const bool starved = found(FindingKind::cpu_contention) || found(FindingKind::too_many_threads);
    const double starved_ns = starved ? share_without_cpu(phase) * evidence.timed_elapsed_ns() : 0;
    for (Finding& symptom : symptoms) {
        const bool is_line = symptom.kind < FindingKind::dominant_op;
        if (symptom.kind == FindingKind::between_steps || (is_line && phase.measured(symptom.line))) {
            verdict.checked.push_back(symptom.kind);
        }
        if (symptom.kind == FindingKind::weights && symptom.estimated) {
            symptom.change = evidence.change(Setting::locked_model);
            symptom.worth_trying = symptom.change.has_value();
        }
        const bool may_be_ops = verdict.inconclusive && symptom.kind != FindingKind::between_steps &&
                                (symptom.line == Line::host || symptom.line == Line::sync);
        const bool is_explained = symptom.kind != FindingKind::weights && !is_plain_mistake(evidence, symptom) &&
                                  static_cast<double>(symptom.recoverable_ns) < starved_ns;
        if (!may_be_ops && !is_explained) verdict.findings.push_back(std::move(symptom));
    }
}

}  // namespace ptk
