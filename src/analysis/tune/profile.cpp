#include "analysis/tune/profile.hpp"

#include <algorithm>
#include <cstdlib>

#include "analysis/experiment/pairs.hpp"
#include "analysis/findings/set_up.hpp"

namespace ptk {
namespace {

void add_parts(const Catalog& catalog, const PhaseReport& phase, std::map<std::string, double>& parts) {
    const auto add = [&](const std::string& name, int64_t timed_ns) {
        if (timed_ns > 0) parts[name] += static_cast<double>(prorated(timed_ns, phase.wall_ns, phase.timed_wall_ns));
    };
    for (size_t line = 0; line < line_count; ++line) {
        if (line != index_of(Line::op)) add(std::string{line_names[line]}, phase.lines[line]);
    }
    for (const SiteTotals& totals : phase.sites) {
        const Site& site = catalog.sites[totals.site];
        if (site.line != Line::op) continue;
        WorkerTimes workers{.op_ns = totals.total_ns};
        if (phase.workers.is_known() && !catalog.tracks[totals.track].is_device()) {
            workers = phase.workers.part(totals.total_ns, totals.barrier_ns);
        }
        const char* kind = site.name.starts_with("MUL_MAT") ? products_part : other_ops_part;
        add(is_attention(site) ? attention_part : kind, workers.working_ns());
        add(cpu_wait_part, workers.cpu_ns);
        add(worker_wait_part, workers.each_other_ns);
    }
    parts["between steps"] += static_cast<double>(phase.between_ns);
    parts["draft"] += static_cast<double>(phase.draft_ns);
}

double weight_of(const RunProfile& run, const RunProfile& mix, size_t phase) {
    // A server is sent the same requests each time, and only divides them differently among the phases.
    return run.served ? 1 : mix.phases[phase].tokens / run.phases[phase].tokens;
}

}  // namespace

void ProgressTracker::on_unattributed(const Catalog& catalog, const EventSet& events) {
    constexpr uint64_t ops_a_point = 1024;
    for (const Event& event : events.events) {
        const bool counts = catalog.sites[event.site].line == Line::op && !catalog.tracks[event.track].is_device();
        if (counts && ops_++ % ops_a_point == 0) times_ns_.push_back(event.end_ns);
    }
}

void ProgressTracker::on_step(const Catalog& catalog, const Step& step) {
    on_unattributed(catalog, step);
    if (!step.incomplete) times_ns_.push_back(step.end_ns);
}

std::vector<double> ProgressTracker::points_ns() const {
    std::vector<int64_t> times = times_ns_;
    std::ranges::sort(times);
    std::vector<double> points;
    points.reserve(times.size());
    for (const int64_t ns : times) points.push_back(static_cast<double>(ns - times[0]));
    return points;
}

RunProfile profile_of(const Report& report, const ProgressTracker& progress) {
    RunProfile profile{.progress_ns = progress.points_ns(), .foreign_cpus = foreign_cpus_of(report)};
    if (!report.main_lane) return profile;
    const Catalog& catalog = report.catalog;
    profile.lane = catalog.lanes[report.lanes[*report.main_lane].lane];
    for (const LaneReport& lane : report.lanes) {
        for (const Phase phase : {Phase::prefill, Phase::decode, Phase::mixed}) {
            const PhaseReport& source = lane.phases[index_of(phase)];
            if (catalog.lanes[lane.lane].role != Role::main || source.steps == 0) continue;
            PhaseTime& time = profile.phases[index_of(phase)];
            time.tokens += static_cast<double>(phase == Phase::prefill ? source.input_tokens : source.output_tokens);
            time.ns += static_cast<double>(source.elapsed_ns());
            add_parts(catalog, source, time.parts);
            profile.cpu_use += source.cpu_use;
            std::ranges::copy_if(source.verdict.findings, std::back_inserter(profile.findings),
                                 [](const Finding& finding) { return !finding.requests; });
        }
    }
    // A very short run ends before the system has been read twice.
    if (profile.cpu_use.ns <= 0) {
        const double cpus = std::strtod(std::string{text_setting(profile.lane, "usable_cpus")}.c_str(), nullptr);
        profile.cpu_use = {.allowed = cpus, .cores = cpus};
    }
    std::ranges::stable_sort(profile.findings, std::greater{}, [](const Finding& finding) {
        const bool is_about_cpus =
            finding.kind >= FindingKind::too_many_threads && finding.kind <= FindingKind::cpu_contention;
        return std::pair{is_about_cpus, finding.recoverable_ns};
    });
    for (const StepRecord& step : report.steps) {
        if (step.phase != Phase::other) profile.largest_step = std::max(profile.largest_step, step.input_tokens);
    }
    return profile;
}

double time_for(const RunProfile& run, const RunProfile& mix) {
    if (run.served) return run.served->ns;
    double ns = 0;
    for (size_t i = 0; i < phase_count; ++i) {
        ns += run.phases[i].tokens > 0 ? run.phases[i].ns * weight_of(run, mix, i) : mix.phases[i].ns;
    }
    return ns;
}

std::map<std::string, double> parts_for(const RunProfile& run, const RunProfile& mix) {
    std::map<std::string, double> parts;
    for (size_t i = 0; i < phase_count; ++i) {
        if (run.phases[i].tokens == 0) continue;
        for (const auto& [name, ns] : run.phases[i].parts) parts[name] += ns * weight_of(run, mix, i);
    }
    return parts;
}

std::optional<RunProfile> scaled_to(const RunProfile& whole, const RunProfile& begun) {
    const size_t points = std::min(begun.progress_ns.size(), whole.progress_ns.size());
    if (points == 0 || whole.progress_ns[points - 1] <= 0) return std::nullopt;
    RunProfile scaled = whole;
    for (PhaseTime& phase : scaled.phases) phase.ns *= begun.progress_ns[points - 1] / whole.progress_ns[points - 1];
    scaled.foreign_cpus = begun.foreign_cpus;
    scaled.is_scaled = true;
    return scaled;
}

}  // namespace ptk
