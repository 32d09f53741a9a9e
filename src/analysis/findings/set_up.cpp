#include "analysis/findings/set_up.hpp"

#include <algorithm>
#include <cmath>

namespace ptk {
namespace {

/// Of the ops' time. Attention is always there, and grows with the context.
constexpr double least_attention_share = 0.25;
constexpr unsigned usual_micro_batch = 512;

bool lists(std::string_view list, std::string_view name) {
    return ('+' + std::string{list} + '+').find('+' + std::string{name} + '+') != std::string::npos;
}

template <class Test>
Totals ops_where(const Evidence& evidence, Test test) {
    Totals sum;
    for (const SiteTotals& totals : evidence.report.sites) {
        const Site& site = evidence.catalog.sites[totals.site];
        if (site.line == Line::op && test(site, evidence.catalog.tracks[totals.track])) sum += totals;
    }
    return sum;
}

std::optional<Finding> attention(const Evidence& evidence) {
    const auto ns = static_cast<double>(
        ops_where(evidence, [](const Site& site, const Track&) { return is_attention(site); }).total_ns);
    if (ns < least_attention_share * static_cast<double>(evidence.report.lines[Line::op])) return std::nullopt;
    const bool is_flash = text_setting(evidence.lane, "flash_attention") == "on";
    const bool is_quantised = text_setting(evidence.lane, "cache_type").find('q') != std::string::npos;
    const bool on_cpu = evidence.report.workers.op_ns > evidence.report.lines[Line::op] / 2;
    const bool decodes = evidence.phase == Phase::decode;
    Finding finding = evidence.quicker(FindingKind::attention, ns, 2, {1, 20});
    finding.subject_ns = std::llround(ns);
    finding.worth_trying = true;
    if (is_quantised && on_cpu) {
        finding.change = evidence.change(Setting::full_cache);
    } else if (!is_flash && !(decodes && on_cpu)) {
        finding.change = evidence.change(Setting::flash_attention_on);
    } else if (is_flash && decodes && on_cpu) {
        finding.change = evidence.change(Setting::flash_attention_off);
        finding.other_change = evidence.change(Setting::small_cache);
    }
    return finding.change ? std::optional{finding} : std::nullopt;
}

std::optional<Finding> instruction_set(const Evidence& evidence, std::string_view of_cpu, bool attention_is_claimed) {
    const std::string_view of_build = text_setting(evidence.lane, "vector_instructions");
    const std::string_view wanted = lists(of_cpu, "avx2") ? "avx2" : "dotprod";
    if (!lists(of_cpu, wanted) || lists(of_build, wanted)) return std::nullopt;
    const Totals ops = ops_where(evidence, [&](const Site& site, const Track& track) {
        return !track.is_device() && (is_attention(site) ? !attention_is_claimed : site.name.starts_with("MUL_MAT"));
    });
    const WorkerTimes& workers = evidence.report.workers;
    const auto ns = static_cast<double>(workers.is_known() ? workers.part(ops.total_ns, ops.barrier_ns).working_ns()
                                                           : ops.total_ns);
    if (ns <= 0) return std::nullopt;
    Range range{1.15, 12};
    double likely = 2;
    if (const auto& limit = evidence.report.limit; limit && limit->least_ns > 0 && evidence.phase == Phase::decode) {
        const double room = static_cast<double>(limit->op_ns) / static_cast<double>(limit->least_ns);
        // A decode with the right instructions reaches about half of the bandwidth.
        if (room > 1) {
            likely = room / 2;
            range = {std::min(range.low, room), std::min(1.5 * room, range.high)};
        }
    }
    Finding finding = evidence.quicker(FindingKind::instruction_set, ns, likely, range);
    finding.subject = wanted;
    return finding;
}

/// With no cache, each step takes in what the last one did, and what that emitted.
std::optional<Finding> no_cache(const Evidence& evidence) {
    constexpr size_t fewest_steps = 5;
    size_t growing = 0;
    double tokens = 0;
    double emitted = 0;
    double ns = 0;
    std::vector<int64_t> walls;
    for (size_t i = 1; i < evidence.steps.size(); ++i) {
        const StepRecord& last = *evidence.steps[i - 1];
        const StepRecord& step = *evidence.steps[i];
        if (last.output_tokens == 0 || step.input_tokens != last.input_tokens + last.output_tokens) continue;
        ++growing;
        tokens += step.input_tokens;
        emitted += last.output_tokens;
        ns += static_cast<double>(step.window.wall_ns());
        walls.push_back(step.window.wall_ns());
    }
    if (growing < fewest_steps || 3 * growing < 2 * evidence.steps.size() || tokens < 3 * emitted) return std::nullopt;
    // A step with a cache is no slower than the quickest without, and no quicker than its share of the tokens.
    const double least =
        ns / static_cast<double>(growing) / static_cast<double>(std::max<int64_t>(std::ranges::min(walls), 1));
    const double most = tokens / emitted;
    Finding finding = evidence.quicker(FindingKind::no_cache, static_cast<double>(evidence.report.timed_wall_ns),
                                       std::max(least, std::cbrt(most)), {std::sqrt(least), most});
    finding.has = most;
    return finding;
}

std::optional<Finding> layers_on_cpu(const Evidence& evidence, unsigned layers, unsigned offloaded) {
    const int64_t ns = ops_where(evidence, [](const Site&, const Track& track) { return !track.is_device(); }).total_ns;
    if (offloaded >= layers || ns == 0) return std::nullopt;
    Finding finding = evidence.quicker(FindingKind::layers_on_cpu, static_cast<double>(ns), 3, {1, 100});
    finding.subject = text_setting(evidence.lane, evidence.lane.settings.contains("gpu") ? "gpu" : "device");
    finding.has = offloaded;
    finding.wants = layers;
    // The output layer counts as one more.
    finding.change = evidence.change(Setting::gpu_layers, layers + 1);
    finding.worth_trying = true;
    return finding;
}

std::optional<Finding> small_batches(const Evidence& evidence, unsigned size) {
    constexpr unsigned largest_small = 32;
    const PhaseReport& phase = evidence.report;
    const bool fills_them =
        phase.input_tokens >= 4 * uint64_t{size} && 4 * phase.input_tokens >= 3 * phase.steps * size;
    if (size > largest_small || !fills_them) return std::nullopt;
    Finding finding =
        evidence.quicker(FindingKind::small_batches, static_cast<double>(phase.timed_wall_ns), 2, {1, 20});
    finding.has = size;
    finding.change = evidence.change(Setting::micro_batch, usual_micro_batch);
    finding.worth_trying = true;
    return finding;
}

}  // namespace

bool is_attention(const Site& site) {
    return site.name.starts_with("FLASH_ATTN") ||
           (site.name.starts_with("SOFT_MAX") && !site.tensor.starts_with("ffn")) ||
           (site.name.starts_with("MUL_MAT") && site.tensor.starts_with("kq"));
}

void check_set_up(const Evidence& evidence, Verdict& verdict) {
    const auto add = [&](FindingKind kind, std::optional<Finding> finding) {
        verdict.checked.push_back(kind);
        if (finding) verdict.findings.push_back(std::move(*finding));
        return finding.has_value();
    };
    const Lane& lane = evidence.lane;
    const bool lacks_cache = evidence.report.output_tokens > 1 && add(FindingKind::no_cache, no_cache(evidence));
    if (evidence.engine == EngineKind::instrumented) return;

    bool has_small_batches = false;
    if (const auto size = number_setting(lane, "micro_batch"); size && evidence.phase == Phase::prefill) {
        has_small_batches = add(FindingKind::small_batches, small_batches(evidence, *size));
    }
    const bool claims_attention = lane.settings.contains("flash_attention") && !lacks_cache && !has_small_batches &&
                                  add(FindingKind::attention, attention(evidence));
    const auto of_cpu = evidence.summary.facts.find(cpu_instructions_fact);
    if (of_cpu != evidence.summary.facts.end() && lane.settings.contains("vector_instructions")) {
        add(FindingKind::instruction_set, instruction_set(evidence, of_cpu->second, claims_attention));
    }
    const auto layers = number_setting(lane, "layers");
    const auto offloaded = number_setting(lane, "layers_offloaded");
    if (layers && offloaded && (lane.settings.contains("gpu") || offloaded != 0U)) {
        add(FindingKind::layers_on_cpu, layers_on_cpu(evidence, *layers, *offloaded));
    }
}

}  // namespace ptk
