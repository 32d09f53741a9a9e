// Traces of other tools: torch.profiler, Nsight Systems, ONNX Runtime, and whatever else writes Chrome's JSON.
//
//   json/ and nsight/ read the events, dialects/ says what they mean, timeline/ orders them, checks/ holds them against
//   each other, and steps/ hands them to a Sink.
#pragma once

#include <string>
#include <vector>

#include "trace/foreign/timeline/timeline.hpp"
#include "trace/input/input_stream.hpp"
#include "trace/input/progress.hpp"
#include "trace/limits.hpp"
#include "trace/model.hpp"

namespace ptk {

/// The traces of one run. Its calls throw NotReadable, PastLimit or another Error.
class ForeignRun {
public:
    /// `step_on` names the spans that are steps, in place of the engines' own marks, unless it is empty.
    explicit ForeignRun(std::string step_on) : step_on_(std::move(step_on)) {}

    void add_json(InputStream& file, const OnProgress& on_progress = {});
    void add_nsight(InputStream& file, const OnProgress& on_progress = {});

    /// `notes` are added to the summary's.
    void deliver(Sink& sink, std::vector<std::string> notes = {}, const OnProgress& on_progress = {}) &&;

private:
    std::string step_on_;
    NameTally names_;
    std::vector<foreign::Timeline> files_;
};

}  // namespace ptk
