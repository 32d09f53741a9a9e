#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/experiment/sequential.hpp"
#include "output/tune/forms.hpp"
#include "output/words/advice.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

using Outcome = Attempt::Outcome;

std::string times_text(double speedup) { return fmt::format("{:.2f}x", speedup); }

std::string rates_text(const BeforeAfter& rates) {
    return fmt::format("{} → {} tokens/s", three_digits(rates.before), three_digits(rates.after));
}

std::string durations_text(const BeforeAfter& ns) {
    return fmt::format("{} → {}", duration_text(ns.before), duration_text(ns.after));
}

std::string evidence_text(const Gain& gain) {
    std::string text = counted(gain.pairs, "fresh pair") + " of runs";
    if (!gain.interval) return text;
    return fmt::format("95% interval {} to {}, from {}", times_text(gain.interval->low),
                       times_text(gain.interval->high), text);
}

std::string result_text(const Tuning& tuning) {
    const std::string more_time = tuning.end == Tuning::End::budget ? " A larger --budget may tell more." : "";
    if (tuning.gain && (tuning.is_proved || tuning.has_longer_waits)) {
        return fmt::format("{} as fast ({}){}", times_text(tuning.gain->speedup), evidence_text(*tuning.gain),
                           tuning.is_proved ? "" : ", but with longer waits between tokens. The choice is yours");
    }
    if (tuning.changed == tuning.given) {
        if (std::ranges::count(tuning.attempts, Outcome::longer_waits, &Attempt::outcome) != 0) {
            return "Only settings that lengthen the waits between tokens were faster. The choice is yours.";
        }
        if (tuning.end == Tuning::End::done && tuning.attempts.empty()) {
            return "The profile shows nothing that a setting could speed up. Keep your command.";
        }
        if (tuning.end == Tuning::End::done) return "No faster settings were found. Keep your command.";
        const bool ran_none = tuning.runs == 1 && tuning.attempts.empty() && tuning.end == Tuning::End::budget;
        return ran_none ? "One run takes longer than the budget. Shorten it, as with -n, or raise --budget."
                        : "No faster settings were found so far." + more_time;
    }
    if (!tuning.gain || tuning.gain->pairs < fewest_pairs) return "The best so far is not proved." + more_time;
    return fmt::format("No gain is proved. The best found measured {} ({}).{}", times_text(tuning.gain->speedup),
                       evidence_text(*tuning.gain), more_time);
}

std::string attempt_text(const Attempt& attempt) {
    const Gain gain = attempt.gain.value_or(Gain{});
    const std::string measured = fmt::format("{} in {}", times_text(gain.speedup), counted(gain.pairs, "pair"));
    switch (attempt.outcome) {
        case Outcome::kept:
            return gain.part.empty() ? measured
                                     : fmt::format("{}; {} {}", measured, gain.part, durations_text(gain.part_ns));
        case Outcome::no_gain:
            return "no gain: " + measured;
        case Outcome::slower:
            return attempt.gain ? "slower: " + measured : "slower, and stopped early";
        case Outcome::longer_waits:
            return fmt::format("{}, but left out, since the worst wait between tokens went {}", measured,
                               durations_text(gain.worst_wait_ns.value_or(BeforeAfter{})));
        case Outcome::failed:
            return "skipped, since it " + attempt.problem;
        case Outcome::unsupported:
            return "this build does not have it";
        case Outcome::lossy:
            return "may help, but changes the output. --allow-lossy tries it";
        case Outcome::untried:
            break;
    }
    return "there was no time for it";
}

std::string output_text(const Tuning& tuning, Effect effect) {
    std::string text = effect == Effect::lossy ? "These settings are lossy." : "These settings change the rounding.";
    if (!tuning.output) return text + " This command prints no generated text to compare.";
    const OutputChange& change = *tuning.output;
    const std::string all = counted(change.total, tuning.first.served ? "token" : "word");
    if (change.same == change.total) return fmt::format("{} With one seed, all {} stayed the same.", text, all);
    return fmt::format("{} With one seed, {} of {} came before the first difference{}.", text, change.same, all,
                       change.varies_anyway ? ", but runs of your own command differ too" : "");
}

std::string ollama_text(const std::vector<Adjustment>& changes) {
    std::vector<std::string> places;
    for (const auto& [place, name] : {std::pair{Adjustment::Place::request, "a request's options"},
                                      {Adjustment::Place::environment, "the server's environment"}}) {
        Words words;
        for (const Adjustment& change : changes) {
            if (change.place == place) words.insert(words.end(), change.words.begin(), change.words.end());
        }
        if (!words.empty()) places.push_back(fmt::format("{} in {}", fmt::join(words, " "), name));
    }
    return fmt::format("{}", fmt::join(places, "; "));
}

std::string load_text(const Load& load) {
    uint64_t prompts = 0;
    uint64_t replies = 0;
    for (const LoadRequest& request : load.requests) {
        prompts += request.prompt_tokens;
        replies += request.output_tokens;
    }
    const std::string requests = counted(load.requests.size(), "request");
    const std::string tokens = fmt::format("{} prompt and {} generated tokens in all", prompts, replies);
    if (load.recorded == 0) {
        return fmt::format("the default: {}, {} apart, with {}. --like FILE replays yours", requests,
                           duration_text(load.requests[1].arrival_ns), tokens);
    }
    return load.recorded == load.requests.size()
               ? fmt::format("the recording's {}, with {}", requests, tokens)
               : fmt::format("the first {} of {}, with {}. A larger --budget takes more", requests, load.recorded,
                             tokens);
}

class TuningText {
public:
    TuningText(const Tuning& tuning, const Terminal& terminal) : tuning_(tuning), terminal_(terminal) {}

    void row(std::string_view label, const std::string& text) {
        out += terminal_.wrapped(terminal_.bold(fmt::format("{:<11}", label)), printable(text));
    }

    /// On one line, however long, so that it can be copied.
    void command(const Words& words) {
        out += "\n ";
        for (const std::string& word : words) out += ' ' + shell_word(word);
        out += "\n\n";
    }

    /// From the fresh runs if they showed a gain, and else from the first run.
    void rates() {
        const RunProfile& first = tuning_.first;
        const Gain gain = tuning_.is_proved || tuning_.has_longer_waits ? tuning_.gain.value_or(Gain{}) : Gain{};
        if (gain.throughput && gain.worst_wait_ns) {
            row("throughput", rates_text(*gain.throughput) + " generated");
            row("worst wait", durations_text(*gain.worst_wait_ns) + " between two tokens of a request");
        } else if (first.served && first.served->output_tokens > 0) {
            row("throughput",
                three_digits(1e9 * first.served->output_tokens / first.served->ns) + " tokens/s generated");
            row("worst wait", duration_text(first.served->worst_wait_ns) + " between two tokens of a request");
        }
        for (const Phase phase : {Phase::prefill, Phase::decode}) {
            const PhaseTime& time = first.of(phase);
            const std::optional<BeforeAfter>& rates = gain.rates[index_of(phase)];
            if (time.tokens == 0 || first.served) continue;
            row(name_of(phase),
                fmt::format("{}; {}, {} of your command's time",
                            rates ? rates_text(*rates) : three_digits(1e9 * time.tokens / time.ns) + " tokens/s",
                            counted(static_cast<uint64_t>(time.tokens), "token"),
                            percent_text(time.ns, time_for(first, first))));
        }
    }

    void attempts(std::string_view label, bool kept) {
        for (const Attempt& attempt : tuning_.attempts) {
            if ((attempt.outcome == Outcome::kept) != kept) continue;
            row(std::exchange(label, ""),
                fmt::format("{}: {}", fmt::join(attempt.candidate.words(), " "), attempt_text(attempt)));
        }
    }

    /// What the profile found that no setting can mend.
    void other_fixes() {
        std::vector<FindingKind> told;
        for (const Finding& finding : tuning_.first.findings) {
            const bool is_beyond_settings =
                finding.kind == FindingKind::instruction_set || finding.kind == FindingKind::cpu_contention;
            if (!is_beyond_settings || std::ranges::count(told, finding.kind) != 0) continue;
            Finding plain = finding;
            plain.change.reset();
            row(told.empty() ? "also" : "", fix_of(plain));
            told.push_back(finding.kind);
        }
    }

    std::string out;

private:
    const Tuning& tuning_;
    const Terminal& terminal_;
};

}  // namespace

std::string text_tuning(const Tuning& tuning, const std::optional<Load>& load, const Terminal& terminal) {
    TuningText text{tuning, terminal};
    text.row("result", result_text(tuning));
    const bool is_refuted =
        tuning.gain && !tuning.is_proved && !tuning.has_longer_waits && tuning.end == Tuning::End::done;
    const bool shows_changed = tuning.changed != tuning.given && !is_refuted;
    if (shows_changed) text.command(tuning.changed);
    text.rates();
    text.attempts(tuning.is_proved ? "changed" : "best found", true);
    text.attempts("not taken", false);
    Effect effect = Effect::none;
    for (const Attempt& attempt : tuning.attempts) {
        if (attempt.outcome == Outcome::kept) effect = std::max(effect, attempt.candidate.effect());
    }
    if (shows_changed && effect != Effect::none) text.row("output", output_text(tuning, effect));
    if (shows_changed && !tuning.for_ollama.empty()) text.row("in Ollama", ollama_text(tuning.for_ollama));
    text.other_fixes();
    if (load) text.row("load", load_text(*load));
    if (load && load->may_have_queued) {
        text.row("",
                 "The recorded server's slots were full, and its queue cannot be seen, so any requests that waited are "
                 "replayed one after another. To learn whether more slots help, record it with a larger -np");
    }
    std::string trials = fmt::format("{} in {:.0f} s", counted(tuning.runs, "run"), tuning.seconds);
    if (tuning.end == Tuning::End::interrupt) trials += ", until interrupted";
    if (tuning.gain && tuning.gain->disturbed != 0) {
        trials += fmt::format(". Other work disturbed {}, which the result leaves out",
                              counted(tuning.gain->disturbed, "pair"));
    }
    if (tuning.gain && tuning.gain->is_scaled) {
        trials += ". To fit the budget, your command's later runs were cut short, and scaled to its one whole run";
    }
    text.row("trials", trials);
    return std::move(text.out);
}

}  // namespace ptk
