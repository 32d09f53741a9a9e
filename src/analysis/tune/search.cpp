#include "analysis/tune/search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "analysis/experiment/sequential.hpp"
#include "analysis/tune/gain.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

using Outcome = Attempt::Outcome;

/// A change is kept if its mean gain is at least this after `most_screening_pairs`.
constexpr double least_gain = 0.03;
constexpr size_t most_screening_pairs = 4;
/// One pair decides if it is this far from `least_gain`, and more pairs need less. The first pair reuses the best's
/// last run, and a slow spell there flatters a challenger by half at times, so keeping takes much more than dropping.
constexpr double noise_below = 0.08;
constexpr double noise_above = 0.7;
/// The proof goes on until the gain's standard error is this small, or it has that many pairs.
constexpr double wanted_error = 0.035;
constexpr size_t enough_proving_pairs = 6;
constexpr size_t most_proving_pairs = 30;
/// The given command is cut short in the proof if it is this many times slower, and whole runs would not fit.
constexpr double least_scaled_speedup = 2;

/// A command and its latest whole run.
struct Contender {
    LlamaCommand command;
    TrialRun run;
};

class Search {
public:
    Search(const LlamaCommand& given, TrialRunner& runner, bool allow_lossy)
        : runner_(runner), allow_lossy_(allow_lossy), given_{given}, best_{given} {
        tuning_.given = tuning_.changed = given.words();
    }

    Tuning run() {
        if (!profile()) return std::move(tuning_);
        for (std::vector<Candidate> queue = candidates_for(best_.command, best_.run.profile); !queue.empty();) {
            const Candidate candidate = queue.front();
            queue.erase(queue.begin());
            if (consider(candidate)) queue = candidates_for(best_.command, best_.run.profile);
            if (follow_up_) queue.insert(queue.begin(), *std::exchange(follow_up_, std::nullopt));
        }
        tuning_.changed = best_.command.words();
        if (tuning_.changed != tuning_.given) prove();
        return std::move(tuning_);
    }

private:
    TrialRun run_once(const LlamaCommand& command, double limit_seconds, const std::string& purpose) {
        ++tuning_.runs;
        TrialRun run = runner_.run(command, limit_seconds, purpose);
        if (run.end == TrialEnd::interrupt) tuning_.end = Tuning::End::interrupt;
        if (run.end == TrialEnd::budget) tuning_.end = Tuning::End::budget;
        if (run.end == TrialEnd::finished &&
            (run.profile.progress_ns.empty() || time_for(run.profile, run.profile) <= 0)) {
            run.end = TrialEnd::failed;
            run.problem = "processed no tokens" + (run.problem.empty() ? "" : ". " + run.problem);
        }
        return run;
    }

    bool profile() {
        given_.run = run_once(given_.command, HUGE_VAL, "profiling the command");
        if (given_.run.end == TrialEnd::failed) throw Error("cannot tune this command: it " + given_.run.problem);
        tuning_.first = given_.run.profile;
        best_ = given_;
        seen_.insert(given_.run.profile.lane.settings);
        return given_.run.end == TrialEnd::finished;
    }

    const RunProfile& mix() const { return tuning_.first; }
    bool scales_given() const {
        const double whole_seconds = (fewest_pairs + 2) * (given_.run.seconds + best_.run.seconds);
        return !mix().served && whole_seconds > runner_.seconds_left() &&
               time_for(mix(), mix()) > least_scaled_speedup * time_for(best_.run.profile, mix());
    }
    /// As long as the best takes, and well past the command's start.
    double scaled_limit() const {
        const double start = given_.run.seconds - mix().progress_ns.back() / 1e9;
        return std::max(best_.run.seconds, 1.5 * start + 1);
    }

    /// Whether the search can spend this long and still prove its result. If there is no hope of that, it searches on.
    bool has_time(double seconds) {
        const double pair = best_.run.seconds + (scales_given() ? scaled_limit() : given_.run.seconds);
        const double left = runner_.seconds_left();
        const bool will_prove = best_.command.words() != tuning_.given && left >= fewest_pairs * pair;
        if (tuning_.end == Tuning::End::interrupt) return false;
        return left - seconds >= (will_prove ? (fewest_pairs + 2) * pair : 0);
    }

    /// Whether it would only lead back to settings that have been run.
    bool goes_back(const Candidate& candidate) const {
        std::map<std::string, std::string> settings = best_.run.profile.lane.settings;
        for (const Adjustment& change : candidate.adjustments) {
            const std::string value = std::to_string(change.value);
            if (change.setting == Setting::flash_attention_on) {
                settings["flash_attention"] = "on";
            } else if (change.setting == Setting::flash_attention_off) {
                settings["flash_attention"] = "off";
            } else if (change.setting == Setting::micro_batch) {
                settings["micro_batch"] = value;
            } else if (change.setting == Setting::batch_threads) {
                settings["batch_threads"] = value;
            } else if (change.setting == Setting::threads) {
                settings["threads"] = value;
                if (!best_.command.value_of("-tb")) settings["batch_threads"] = value;
            } else if (change.setting == Setting::full_cache) {
                settings["cache_type"] = settings["cache_type_v"] = "f16";
            } else {
                return false;
            }
        }
        return seen_.contains(settings);
    }

    /// True if it became the best.
    bool consider(const Candidate& candidate) {
        if (goes_back(candidate) || !considered_.insert(candidate.words()).second) return false;
        Attempt& attempt = tuning_.attempts.emplace_back(Attempt{candidate});
        const std::optional<LlamaCommand> command = best_.command.with(candidate.words());
        // A run that is slow for a reason that this change removes says little of how long the next will take.
        const bool may_be_quick = best_.command.words() == tuning_.given && tuning_.attempts.size() == 1;
        if (!command) {
            attempt.outcome = Outcome::unsupported;
        } else if (candidate.effect() == Effect::lossy && !allow_lossy_) {
            attempt.outcome = Outcome::lossy;
        } else if (has_time(may_be_quick ? 0 : best_.run.seconds)) {
            screen({*command}, attempt);
        }
        if (attempt.outcome == Outcome::untried && tuning_.end == Tuning::End::done) tuning_.end = Tuning::End::budget;
        return attempt.outcome == Outcome::kept;
    }

    /// One run of a challenger, which is stopped once it has clearly lost. Nothing if it did not finish.
    std::optional<RunProfile> challenge(Contender& challenger, Attempt& attempt, const std::string& purpose) {
        const double limit = 1.3 * best_.run.seconds + 1;
        TrialRun run = run_once(challenger.command, limit, purpose);
        const bool is_first = challenger.run.seconds == 0;
        if (is_first && run.end != TrialEnd::failed && has_time(limit) &&
            is_disturbed(run.profile.foreign_cpus, best_.run.profile.foreign_cpus)) {
            run = run_once(challenger.command, limit, purpose);
        }
        if (run.end == TrialEnd::finished) {
            seen_.insert(run.profile.lane.settings);
            challenger.run = std::move(run);
            return challenger.run.profile;
        }
        if (run.end == TrialEnd::over_limit && is_first) {
            attempt.outcome = run.profile.progress_ns.empty() ? Outcome::failed : Outcome::slower;
            if (attempt.outcome == Outcome::failed) attempt.problem = fmt::format("ran no step in {:.1f} s", limit);
        } else if (run.end == TrialEnd::failed) {
            attempt.outcome = Outcome::failed;
            attempt.problem = run.problem;
        }
        return std::nullopt;
    }

    void screen(Contender challenger, Attempt& attempt) {
        const std::string purpose = fmt::format("trying {}", fmt::join(attempt.candidate.words(), " "));
        bool reuses_last_run = true;
        const auto run = [&](Side side) -> std::optional<RunProfile> {
            if (side == Side::after) return challenge(challenger, attempt, purpose);
            if (std::exchange(reuses_last_run, false)) return best_.run.profile;
            TrialRun again = run_once(best_.command, HUGE_VAL, purpose);
            if (again.end != TrialEnd::finished) return std::nullopt;
            best_.run = std::move(again);
            return best_.run.profile;
        };
        const auto is_known = [&](const Pairs<RunProfile>& pairs) {
            const std::vector<double> logs = log_speedups(pairs, mix());
            const auto n = static_cast<double>(logs.size());
            const double lead = std::accumulate(logs.begin(), logs.end(), 0.0) / n - least_gain;
            return lead < -noise_below / n || lead > noise_above / (n * n) || logs.size() >= most_screening_pairs ||
                   !has_time(best_.run.seconds + challenger.run.seconds);
        };
        const std::optional<Gain> gain = gain_of(run_pairs<RunProfile>(run, is_known), mix());
        if (!gain || attempt.outcome == Outcome::failed) return;
        attempt.gain = gain;
        if (attempt.candidate.adjustments[0].setting == Setting::threads) {
            follow_up_ = threads_by_phase(best_.command, best_.run.profile, challenger.run.profile);
        }
        if (std::log(gain->speedup) < least_gain) {
            attempt.outcome = std::log(gain->speedup) < -noise_below ? Outcome::slower : Outcome::no_gain;
        } else if (lengthens_waits(*gain)) {
            attempt.outcome = Outcome::longer_waits;
        } else {
            attempt.outcome = Outcome::kept;
            best_ = std::move(challenger);
            spell_for_ollama(attempt.candidate);
        }
    }

    void spell_for_ollama(const Candidate& candidate) {
        for (const Adjustment& change : candidate.adjustments) {
            // Ollama has one number of threads, and decoding matters more.
            const bool is_overruled = change.setting == Setting::batch_threads &&
                                      change.value != stated_threads(best_.run.profile.lane, false);
            const auto spelled = change_for(EngineKind::ollama, best_.run.profile.lane, change.setting, change.value);
            if (!spelled || is_overruled) continue;
            const auto name = [](const Adjustment& each) { return each.words[0].substr(0, each.words[0].find('=')); };
            std::erase_if(tuning_.for_ollama, [&](const Adjustment& each) { return name(each) == name(*spelled); });
            tuning_.for_ollama.push_back(*spelled);
        }
    }

    void prove() {
        const double given_limit = scales_given() ? scaled_limit() : HUGE_VAL;
        bool varies = false;
        const auto run = [&](Side side) -> std::optional<RunProfile> {
            if (tuning_.end == Tuning::End::interrupt) return std::nullopt;
            const bool is_given = side == Side::before;
            const double limit = is_given ? given_limit : HUGE_VAL;
            TrialRun trial = run_once(is_given ? given_.command : best_.command, limit, "proving the gain");
            if (trial.end == TrialEnd::failed) {
                throw Error(fmt::format("the {} command ran well at first, but then it {}",
                                        is_given ? "given" : "changed", trial.problem));
            }
            if (trial.end == TrialEnd::over_limit) return scaled_to(mix(), trial.profile);
            if (trial.end != TrialEnd::finished) return std::nullopt;
            varies |= is_given && trial.profile.output != mix().output;
            return std::move(trial.profile);
        };
        const auto is_known = [&](const Pairs<RunProfile>& pairs) {
            const std::vector<double> logs = log_speedups(pairs, mix());
            const std::optional<Estimate> interval = gain_of(pairs, mix()).value_or(Gain{}).interval;
            if (!interval) return false;
            const bool is_precise =
                logs.size() > fewest_pairs && standard_deviation(logs) <= wanted_error * std::sqrt(logs.size());
            if (interval->low > 1) return is_precise || logs.size() >= enough_proving_pairs;
            // Giving up can prove nothing falsely.
            const bool is_hopeless = logs.size() >= most_screening_pairs && std::log(interval->value) < least_gain;
            return is_hopeless || logs.size() >= most_proving_pairs;
        };
        tuning_.gain = gain_of(run_pairs<RunProfile>(run, is_known), mix());
        const bool is_faster = tuning_.gain && tuning_.gain->interval && tuning_.gain->interval->low > 1;
        tuning_.has_longer_waits = is_faster && lengthens_waits(*tuning_.gain);
        tuning_.is_proved = is_faster && !tuning_.has_longer_waits;
        tuning_.output = output_change(mix(), best_.run.profile);
        if (tuning_.output) tuning_.output->varies_anyway = varies;
    }

    TrialRunner& runner_;
    bool allow_lossy_;
    Contender given_;
    Contender best_;
    Tuning tuning_;
    std::set<Words> considered_;
    std::set<std::map<std::string, std::string>> seen_;
    std::optional<Candidate> follow_up_;
};

}  // namespace

Tuning search_settings(const LlamaCommand& given, TrialRunner& runner, bool allow_lossy) {
    return Search{given, runner, allow_lossy}.run();
}

}  // namespace ptk
