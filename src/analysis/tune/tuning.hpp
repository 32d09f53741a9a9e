// The result of `pertoken tune`: what every form of it shows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/tune/candidates.hpp"

namespace ptk {

/// A figure of the given command and of the changed one.
struct BeforeAfter {
    double before = 0;
    double after = 0;
};

/// What a set of pairs showed.
struct Gain {
    size_t pairs = 0;
    size_t disturbed = 0;
    double speedup = 1;
    /// Nothing with too few pairs.
    std::optional<Estimate> interval;
    /// Whether the given command's runs were cut short, and scaled from its one whole run.
    bool is_scaled = false;
    /// Tokens a second. Nothing for a phase that a side lacks.
    std::array<std::optional<BeforeAfter>, phase_count> rates;
    /// The part of the time that fell most.
    std::string part;
    BeforeAfter part_ns;
    /// A server's: generated tokens a second, and the worst wait between two tokens of a request.
    std::optional<BeforeAfter> throughput;
    std::optional<BeforeAfter> worst_wait_ns;
};

struct Attempt {
    enum class Outcome : uint8_t { kept, no_gain, slower, longer_waits, failed, unsupported, lossy, untried };
    static constexpr std::array<std::string_view, 8> outcome_names{"kept",   "no_gain",     "slower", "longer_waits",
                                                                   "failed", "unsupported", "lossy",  "untried"};

    Candidate candidate;
    Outcome outcome = Outcome::untried;
    /// Against the best before it. Nothing unless it finished a run.
    std::optional<Gain> gain;
    /// How it failed.
    std::string problem;
};

/// How much of the generated output stayed the same, up to the first difference in each reply.
struct OutputChange {
    size_t same = 0;
    size_t total = 0;
    /// Whether the given command's own runs differ too.
    bool varies_anyway = false;
};

struct Tuning {
    Words given;
    RunProfile first;
    std::vector<Attempt> attempts;
    /// With every change that was kept. It is only advice if `is_proved`.
    Words changed;
    /// Of `changed` against `given`, from fresh runs.
    std::optional<Gain> gain;
    bool is_proved = false;
    /// Whether the fresh runs showed what the search had missed: that the gain costs longer waits.
    bool has_longer_waits = false;
    std::optional<OutputChange> output;
    /// The kept changes, as Ollama spells those that it has.
    std::vector<Adjustment> for_ollama;
    enum class End : uint8_t { done, budget, interrupt } end = End::done;
    static constexpr std::array<std::string_view, 3> end_names{"done", "budget", "interrupt"};
    size_t runs = 0;
    double seconds = 0;

    const Words& best() const { return is_proved ? changed : given; }
};

}  // namespace ptk
