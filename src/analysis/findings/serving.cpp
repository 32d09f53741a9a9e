#include "analysis/findings/serving.hpp"

#include <algorithm>
#include <bit>
#include <queue>

namespace ptk {
namespace {

/// Of all the time that the requests took, for a finding to be worth telling.
constexpr double least_latency_share = 0.05;
constexpr int64_t least_cost_ns = 100'000'000;
/// A chat template's own words are repeated in every prompt.
constexpr uint32_t fewest_repeated_tokens = 64;
/// The first refusals only make the server drop what idle slots had cached.
constexpr uint64_t fewest_refusals = 4;
constexpr unsigned most_advised_slots = 64;
/// A step with a part of a prompt should be over before a reader notices.
constexpr double advised_step_ns = 100e6;
constexpr unsigned smallest_advised_chunk = 32;

struct Served {
    const Lane& lane;
    EngineKind engine;
    const LaneReport& report;
    std::span<const RequestRow* const> rows;

    /// Adds up what `cost_of` gives for each request.
    template <class Cost>
    Finding costing(FindingKind kind, Cost cost_of) const {
        Finding finding{.kind = kind, .engine = engine};
        RequestCost& cost = finding.requests.emplace();
        int64_t latency_ns = 0;
        int64_t queued_ns = 0;
        for (const RequestRow* row : rows) {
            const int64_t ns = cost_of(*row);
            latency_ns += row->latency_ns();
            queued_ns += row->without_slot_ns;
            cost.ns += ns;
            cost.longest_ns = std::max(cost.longest_ns, ns);
            cost.requests += ns > 0;
        }
        cost.share = static_cast<double>(cost.ns) / static_cast<double>(std::max<int64_t>(latency_ns, 1));
        // A long queue must not hide what made the requests ahead in it slow.
        const int64_t compared_ns = latency_ns - (kind == FindingKind::queueing ? 0 : queued_ns);
        cost.is_large = cost.ns >= least_cost_ns &&
                        static_cast<double>(cost.ns) >= least_latency_share * static_cast<double>(compared_ns);
        return finding;
    }
    const PhaseReport& phase(Phase which) const { return report.phases[index_of(which)]; }
};

unsigned most_at_once(std::span<const RequestRow* const> rows) {
    std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> ends;
    size_t most = 0;
    for (const RequestRow* row : rows) {
        while (!ends.empty() && ends.top() <= row->arrival.ns) ends.pop();
        ends.push(row->end.ns);
        most = std::max(most, ends.size());
    }
    return static_cast<unsigned>(most);
}

Finding queueing(const Served& served) {
    Finding finding = served.costing(FindingKind::queueing, [](const RequestRow& row) { return row.without_slot_ns; });
    const unsigned slots = number_setting(served.lane, "slots").value_or(0);
    finding.has = slots;
    finding.wants = most_at_once(served.rows);
    const unsigned wanted = std::min(most_at_once(served.rows), std::max(most_advised_slots, 2 * slots));
    if (wanted > slots) finding.change = change_for(served.engine, served.lane, Setting::slots, wanted);
    return finding;
}

Finding repeated_prefill(const Served& served) {
    std::vector<int64_t> positions;
    double tokens = 0;
    Finding finding = served.costing(FindingKind::repeated_prefill, [&](const RequestRow& row) -> int64_t {
        const uint32_t processed = row.prompt_tokens.value_or(0);
        if (row.repeated_tokens < fewest_repeated_tokens || row.repeated_tokens > processed) return 0;
        positions.push_back(row.cached_tokens.value_or(0));
        tokens += row.repeated_tokens;
        return prorated(row.waits[index_of(Wait::own_prefill)], row.repeated_tokens, processed);
    });
    if (positions.empty()) return finding;
    finding.line = Line::op;
    finding.has = tokens;
    finding.wants = static_cast<double>(quantiles_of(std::move(positions)).p50);
    const bool has_no_cache = text_setting(served.lane, "prefix_cache") == "off";
    if (has_no_cache || served.engine != EngineKind::vllm)
        finding.change = change_for(served.engine, served.lane, Setting::reuse_prompts);
    finding.worth_trying = finding.change && !has_no_cache;
    return finding;
}

Finding prompt_stalls(const Served& served) {
    Finding finding =
        served.costing(FindingKind::prompt_stalls, [](const RequestRow& row) { return row.behind_prompts_ns; });
    const PhaseReport& mixed = served.phase(Phase::mixed);
    const PhaseReport& prefill = served.phase(Phase::prefill);
    const auto tokens = static_cast<double>(mixed.input_tokens + prefill.input_tokens);
    const double fitting =
        tokens * advised_step_ns / static_cast<double>(std::max<int64_t>(mixed.wall_ns + prefill.wall_ns, 1));
    const unsigned slots = number_setting(served.lane, "slots").value_or(0);
    const unsigned chunk =
        std::max({std::bit_floor(static_cast<unsigned>(std::min(fitting, 1e9))), smallest_advised_chunk, slots});
    finding.line = Line::op;
    finding.has = std::max(mixed.most_input_tokens, prefill.most_input_tokens);
    if (chunk < finding.has) finding.change = change_for(served.engine, served.lane, Setting::prompt_chunks, chunk);
    return finding;
}

Finding cache_full(const Served& served) {
    const RequestReport requests = served.report.requests.value_or(RequestReport{});
    double failed = 0;
    double preemptions = 0;
    Finding finding = served.costing(FindingKind::cache_full, [&](const RequestRow& row) {
        preemptions += row.preemptions;
        // All the work for a request that failed so is lost.
        failed += row.was_refused && row.ending == Ending::error;
        return row.was_refused && row.ending == Ending::error
                   ? row.latency_ns()
                   : row.without_cache_ns + row.waits[index_of(Wait::preempted)];
    });
    RequestCost cost = finding.requests.value_or(RequestCost{});
    cost.ns += requests.refused_ns;
    finding.has = preemptions;
    finding.wants = failed;
    cost.refused_steps = requests.refused_steps;
    finding.requests = cost;
    if (const auto context = number_setting(served.lane, "context"); context && *context <= UINT32_MAX / 2)
        finding.change = change_for(served.engine, served.lane, Setting::larger_cache, 2 * *context);
    return finding;
}

bool is_worth_telling(const Finding& finding) {
    const RequestCost cost = finding.requests.value_or(RequestCost{});
    const bool has_hurt = finding.kind == FindingKind::cache_full &&
                          (finding.has != 0 || finding.wants != 0 || cost.refused_steps >= fewest_refusals);
    return has_hurt || cost.is_large;
}

/// Work that is done again holds slots and stalls others, so it goes before those unless they cost several times as
/// much.
double weight_of(const Finding* finding) {
    const bool is_waste = finding->kind == FindingKind::repeated_prefill || finding->kind == FindingKind::cache_full;
    return static_cast<double>(finding->requests.value_or(RequestCost{}).ns) * (is_waste ? 3 : 1);
}

/// The first of these that occurred.
PhaseReport* phase_for(FindingKind kind, LaneReport& lane) {
    using enum Phase;
    const std::array order = kind == FindingKind::repeated_prefill ? std::array{prefill, mixed, decode}
                             : kind == FindingKind::prompt_stalls  ? std::array{mixed, prefill, decode}
                                                                   : std::array{decode, mixed, prefill};
    for (const Phase phase : order) {
        if (lane.phases[index_of(phase)].steps != 0) return &lane.phases[index_of(phase)];
    }
    return nullptr;
}

}  // namespace

void check_serving(const Report& report, std::span<const RequestRow* const> rows, LaneReport& lane) {
    if (rows.empty()) return;
    const Lane& described = report.catalog.lanes[lane.lane];
    const Served served{described, engine_of(report.catalog, report.summary, described), lane, rows};
    std::array findings{queueing(served), repeated_prefill(served), prompt_stalls(served), cache_full(served)};
    std::ranges::sort(findings, {}, [](const Finding& finding) { return weight_of(&finding); });
    for (Finding& finding : findings) {
        PhaseReport* phase = is_worth_telling(finding) ? phase_for(finding.kind, lane) : nullptr;
        if (phase != nullptr) phase->verdict.findings.insert(phase->verdict.findings.begin(), std::move(finding));
    }
}

std::vector<const Finding*> serving_findings(const LaneReport& lane) {
    std::vector<const Finding*> found;
    for (const PhaseReport& phase : lane.phases) {
        for (const Finding& finding : phase.verdict.findings) {
            if (finding.requests) found.push_back(&finding);
        }
    }
    std::ranges::stable_sort(found, std::greater{}, weight_of);
    return found;
}

}  // namespace ptk
