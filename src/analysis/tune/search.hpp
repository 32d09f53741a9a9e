// The search for faster settings. It keeps each change that wins against the best so far, and then proves the sum on
// fresh runs, since the runs that chose a winner flatter it.
#pragma once

#include <string>

#include "analysis/experiment/pairs.hpp"
#include "analysis/tune/tuning.hpp"

namespace ptk {

struct TrialRun {
    TrialEnd end = TrialEnd::finished;
    /// Of what it did, however it ended.
    RunProfile profile;
    /// The whole process's.
    double seconds = 0;
    std::string problem;
};

/// Runs the commands. Tests put a model of an engine in its place.
class TrialRunner {
public:
    virtual ~TrialRunner() = default;

    /// `purpose` is for the user to read meanwhile.
    virtual TrialRun run(const LlamaCommand& command, double limit_seconds, const std::string& purpose) = 0;
    virtual double seconds_left() const = 0;
};

/// Throws Error if the given command fails, or processes no tokens.
Tuning search_settings(const LlamaCommand& given, TrialRunner& runner, bool allow_lossy);

}  // namespace ptk
