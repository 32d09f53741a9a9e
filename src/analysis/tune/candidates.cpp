#include "analysis/tune/candidates.hpp"

#include <algorithm>
#include <cmath>

namespace ptk {
namespace {

/// Of the run's time. A setting that acts on less cannot gain enough to be proved.
constexpr double least_share = 0.06;
constexpr double large_share = 0.25;
constexpr unsigned default_micro_batch = 512;

class Proposals {
public:
    Proposals(const LlamaCommand& command, const RunProfile& run) : command_(command), run_(run) {
        for (const auto& [name, ns] : parts_) total_ns_ += ns;
    }

    void add(Setting setting, unsigned value = 0) {
        const bool is_bench = command_.kind() == LlamaCommand::Kind::bench;
        const EngineKind engine = is_bench ? EngineKind::llama_bench : EngineKind::llama_cpp;
        // llama.cpp cannot read a quantised cache of values without flash attention.
        if (setting == Setting::flash_attention_off && is_quantised("cache_type_v")) return;
        if (setting == Setting::small_cache && text_setting(run_.lane, "flash_attention") != "on") return;
        std::optional<Adjustment> change = change_for(engine, run_.lane, setting, value);
        if (!change) return;
        // The table raises the batch with the micro-batch, which is needed only if the batch is the smaller.
        if (setting == Setting::micro_batch && number_setting(run_.lane, "batch") >= value) {
            change->words = {"-ub", std::to_string(value)};
        }
        list.push_back({{*change}});
    }

    void add_from_findings() {
        for (const Finding& finding : run_.findings) {
            for (const auto& change : {finding.change, finding.other_change}) {
                if (change) add(change->setting, change->value);
            }
        }
    }

    void add_threads() {
        const CpuUse& use = run_.cpu_use;
        const double waits = share_of(cpu_wait_part) + share_of(worker_wait_part);
        // These are means over the run, and so not quite whole.
        const double allowed = std::round(use.allowed);
        const auto whole = [&](double cpus) { return static_cast<unsigned>(std::clamp(cpus, 1.0, allowed)); };
        if (allowed < 1) return;
        const unsigned cpus = whole(use.usable() + 0.01);
        const unsigned cores = std::min(whole(use.cores + 0.01), cpus);
        const unsigned free = std::min(whole(use.allowed - use.others - use.stolen + 0.3), cores);
        std::vector<unsigned> counts{free, cores};
        // The memory's bandwidth, or a slower kind of core, often makes a few threads as fast as all.
        if (waits >= large_share || cores > 4) counts.insert(counts.end(), {whole(cores * 0.5), whole(cores * 0.75)});
        for (const unsigned count : counts) {
            if (count != stated_threads(run_.lane, false)) add(Setting::threads, count);
        }
        if (prompt_share() < least_share) return;
        // A core's second hardware thread helps arithmetic at times, and a prompt is mostly that.
        for (const unsigned count : {free, cpus}) {
            if (count != stated_threads(run_.lane, true)) add(Setting::batch_threads, count);
        }
    }

    void add_attention() {
        if (share_of(attention_part) < least_share) return;
        const bool is_flash = text_setting(run_.lane, "flash_attention") == "on";
        const bool is_small = is_quantised("cache_type") || is_quantised("cache_type_v");
        if (is_small) add(Setting::full_cache);
        add(is_flash ? Setting::flash_attention_off : Setting::flash_attention_on);
        if (!is_small && share_of(attention_part) >= large_share) add(Setting::small_cache);
    }

    void add_batches() {
        const unsigned size = number_setting(run_.lane, "micro_batch").value_or(default_micro_batch);
        const double prompt = run_.of(Phase::prefill).tokens + run_.of(Phase::mixed).tokens;
        if (prompt_share() < least_share) return;
        if (size < default_micro_batch && prompt > size) add(Setting::micro_batch, default_micro_batch);
        if (size < default_micro_batch || prompt_share() < large_share) return;
        // A GPU has room for larger batches. On a CPU, smaller ones fit its caches, and skip more masked attention.
        if (number_setting(run_.lane, "layers_offloaded").value_or(0) != 0) {
            if (run_.largest_step >= size && size < 2048) add(Setting::micro_batch, 2048);
        } else if (run_.largest_step > default_micro_batch / 2) {
            add(Setting::micro_batch, default_micro_batch / 4);
        }
    }

    void add_slots() {
        constexpr unsigned most_slots = 16;
        const unsigned wanted = run_.served ? std::min(run_.served->most_open, most_slots) : 0;
        if (wanted > number_setting(run_.lane, "slots").value_or(most_slots)) add(Setting::slots, wanted);
    }

    std::vector<Candidate> list;

private:
    double share_of(const std::string& part) const { return parts_.contains(part) ? parts_.at(part) / total_ns_ : 0; }
    double prompt_share() const { return (run_.of(Phase::prefill).ns + run_.of(Phase::mixed).ns) / total_ns_; }
    bool is_quantised(const std::string& setting) const {
        return text_setting(run_.lane, setting).find('q') != std::string_view::npos;
    }

    const LlamaCommand& command_;
    const RunProfile& run_;
    std::map<std::string, double> parts_ = parts_for(run_, run_);
    double total_ns_ = 1;
};

}  // namespace

Words Candidate::words() const {
    Words all;
    for (const Adjustment& each : adjustments) all.insert(all.end(), each.words.begin(), each.words.end());
    return all;
}

Effect Candidate::effect() const { return std::ranges::max(adjustments, {}, &Adjustment::effect).effect; }

std::vector<Candidate> candidates_for(const LlamaCommand& command, const RunProfile& run) {
    Proposals proposals{command, run};
    proposals.add_from_findings();
    proposals.add_threads();
    proposals.add_slots();
    proposals.add_batches();
    proposals.add_attention();
    return std::move(proposals.list);
}

std::optional<Candidate> threads_by_phase(const LlamaCommand& command, const RunProfile& before,
                                          const RunProfile& after) {
    constexpr double least_change = 0.1;
    const auto gain = [&](Phase phase) {
        const PhaseTime& was = before.of(phase);
        const PhaseTime& is = after.of(phase);
        const bool matters = was.ns >= least_share * time_for(before, before) && is.tokens > 0;
        return matters ? std::log(was.ns / was.tokens / (is.ns / is.tokens)) : 0;
    };
    const double decode = gain(Phase::decode);
    const double prefill = gain(Phase::prefill);
    if (!command.accepts("-tb") || decode * prefill >= 0 ||
        std::min(std::abs(decode), std::abs(prefill)) < least_change) {
        return std::nullopt;
    }
    Candidate both;
    for (const bool for_batches : {false, true}) {
        const Lane& better = (for_batches ? prefill : decode) > 0 ? after.lane : before.lane;
        const std::optional<unsigned> count = stated_threads(better, for_batches);
        const Setting setting = for_batches ? Setting::batch_threads : Setting::threads;
        const auto change = count ? change_for(EngineKind::llama_cpp, better, setting, *count) : std::nullopt;
        if (!change) return std::nullopt;
        both.adjustments.push_back(*change);
    }
    return both;
}

}  // namespace ptk
