// Records one command after another, within a budget of time, and shows how far it has come.
#pragma once

#include <chrono>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "analysis/experiment/pairs.hpp"
#include "analysis/report/analyzer.hpp"
#include "cli/attach/attach.hpp"
#include "cli/io/progress.hpp"
#include "cli/options/arguments.hpp"

namespace ptk {

inline constexpr int64_t default_budget_ns = 120'000'000'000;
Option budget_option(int64_t& budget_ns);

struct TrialPlan {
    std::vector<std::string> command;
    /// For the line of progress.
    std::string purpose;
    double limit_seconds = HUGE_VAL;
    Variables variables;
    std::string step_on;
    AnalysisOptions analysis;
    /// Also gets the steps and the events of none, if it is set.
    Sink* watcher = nullptr;
    /// For a server: asked once it has started, and then often. True ends the trial as finished.
    std::function<bool()> is_served;
};

struct RecordedTrial {
    TrialEnd end = TrialEnd::finished;
    Report report;
    double seconds = 0;
    std::string output;
    /// For a failure, it completes "it ...". For a run that finished with no steps, it says why there are none.
    std::string problem;
};

class Trials {
public:
    /// The budget runs from now, and Ctrl-C only ends the trials.
    explicit Trials(int64_t budget_ns);

    /// Throws Error if the program cannot be started.
    RecordedTrial record(TrialPlan plan);

    double seconds_spent() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
    double seconds_left() const { return budget_seconds_ - seconds_spent(); }

private:
    using Clock = std::chrono::steady_clock;

    Clock::time_point start_ = Clock::now();
    double budget_seconds_;
    size_t runs_ = 0;
    ProgressLine progress_{""};
};

}  // namespace ptk
