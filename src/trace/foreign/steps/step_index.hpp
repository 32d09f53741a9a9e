// Chooses the steps among a timeline's marks, and finds the step that an instant belongs to.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

struct IndexedStep {
    Span span;
    uint32_t lane = 0;
    Phase phase = Phase::other;
    uint32_t input_tokens = 0;
    uint32_t output_tokens = 0;
    Role role = Role::main;
    bool verifies = false;
};

class StepIndex {
public:
    /// With no marks, all that a rank did is one step. Throws an Error if `step_on` names no event.
    StepIndex(const Timeline& timeline, const std::string& step_on);
    StepIndex(const StepIndex&) = delete;
    StepIndex& operator=(const StepIndex&) = delete;

    /// By start.
    const std::vector<IndexedStep>& steps() const { return steps_; }
    bool has_marks() const { return has_marks_; }
    /// The first step of the span's rank, or no_index.
    uint32_t first_step_of_rank(const Span& span) const;
    /// Whether events of this label are the steps themselves.
    bool is_step(uint32_t label) const { return is_step_[label]; }

    /// The step that was open when `span` began: its own thread's, else its process's, else its rank's. Or no_index.
    uint32_t step_of(const Span& span) const;
    /// Whether `span`, which began in `step`, is a loop around steps: it holds that one, or all of the lane's next.
    bool surrounds(const Span& span, uint32_t step) const;

private:
    /// Steps of one process that never overlap.
    struct LaneSteps {
        std::vector<uint32_t> steps;
        Role role = Role::main;
    };

    void choose_labels(const std::string& step_on);
    LaneSteps& add_lane(const Row& row, Role role);
    void add_step(const Span& mark);
    void read_phases();
    void add_whole_ranks();
    uint32_t open_step(const LaneSteps& lane, int64_t at_ns) const;

    const Timeline& timeline_;
    std::vector<bool> is_step_;
    std::vector<IndexedStep> steps_;
    std::vector<LaneSteps> lanes_;
    std::vector<std::vector<uint32_t>> lanes_of_rank_;
    std::map<Row, std::vector<uint32_t>> lanes_of_process_;
    std::vector<const std::vector<uint32_t>*> lanes_of_row_;  ///< those that a row's events may belong to
    bool has_marks_ = false;
};

}  // namespace ptk::foreign
