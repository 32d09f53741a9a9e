// Lanes (engine contexts) and steps (passes on a lane).
#pragma once

#include <pertoken/abi/steps.h>

#include <pertoken/api/base.hpp>
#include <pertoken/api/text.hpp>

namespace pertoken {

enum class Role : uint8_t { main = PERTOKEN_ROLE_MAIN, draft = PERTOKEN_ROLE_DRAFT };

enum class Phase : uint8_t {
    prefill = PERTOKEN_PHASE_PREFILL,
    decode = PERTOKEN_PHASE_DECODE,
    mixed = PERTOKEN_PHASE_MIXED,
    other = PERTOKEN_PHASE_OTHER,
};

/// The tokens that a step processes and emits.
struct Tokens {
    uint32_t input = 0;
    uint32_t output = 0;
};

/// Names a step, as a plain value that any thread may hold.
using StepId = pertoken_step;

inline namespace PERTOKEN_DETAIL_VARIANT {

/// One engine context. A copyable handle; making one or changing it is slow.
class Lane {
public:
    /// The default lane.
    constexpr Lane() noexcept = default;
    explicit Lane(detail::CString model, Role role = Role::main) noexcept {
        if (PERTOKEN_DETAIL_BUILT) handle_ = pertoken_lane_create(model.text, static_cast<pertoken_role>(role));
    }

    /// Names a setting that reports show beside the lane.
    void set(detail::CString setting, detail::CString value) const noexcept {
        if (PERTOKEN_DETAIL_BUILT) pertoken_lane_set(handle_, setting.text, value.text);
    }
    /// Says that this lane is one rank of a model that several lanes or processes share.
    void set_group(detail::CString group, uint32_t rank) const noexcept {
        if (PERTOKEN_DETAIL_BUILT) pertoken_lane_set_group(handle_, group.text, rank);
    }
    pertoken_lane handle() const noexcept { return handle_; }

private:
    pertoken_lane handle_{};
};

/// One pass on a lane, until end() or destruction. It may be moved to another thread and ended there.
class Step {
public:
    /// A decode step takes one token and emits one. Other phases have none until set_tokens().
    explicit Step(Phase phase) noexcept : Step(Lane{}, phase) {}
    Step(Phase phase, Tokens tokens) noexcept : Step(Lane{}, phase, tokens) {}
    Step(Lane lane, Phase phase) noexcept : Step(lane, phase, phase == Phase::decode ? Tokens{1, 1} : Tokens{}) {}
    Step(Lane lane, Phase phase, Tokens tokens) noexcept {
        if (PERTOKEN_ON()) {
            id_ = pertoken_step_begin(lane.handle(), static_cast<pertoken_phase>(phase), tokens.input, tokens.output);
        }
    }
    Step(Step&& other) noexcept : id_(other.id_) { other.id_ = {}; }
    Step& operator=(Step&& other) noexcept {
        if (this != &other) {
            end();
            id_ = other.id_;
            other.id_ = {};
        }
        return *this;
    }
    ~Step() { end(); }

    /// Ends the step. Ending it again does nothing.
    void end() const noexcept {
        if (PERTOKEN_DETAIL_BUILT && id_.id != 0) pertoken_step_end(id_);
    }
    /// Corrects the tokens, while the step is open or soon after its end.
    void set_tokens(Tokens tokens) const noexcept {
        if (PERTOKEN_DETAIL_BUILT && id_.id != 0) pertoken_step_set_tokens(id_, tokens.input, tokens.output);
    }
    /// For other threads, and for calls that name a step. It is none if pertoken was off.
    StepId id() const noexcept { return id_; }

private:
    StepId id_{};
};

/// Makes the calling thread work for a step within a scope. It is needed only where several steps are open at once.
class JoinStep {
public:
    explicit JoinStep(StepId step) noexcept : joined_(PERTOKEN_DETAIL_BUILT && step.id != 0) {
        if (PERTOKEN_DETAIL_BUILT && joined_) before_ = pertoken_step_join(step);
    }
    JoinStep(const JoinStep&) = delete;
    JoinStep& operator=(const JoinStep&) = delete;
    ~JoinStep() {
        if (PERTOKEN_DETAIL_BUILT && joined_) pertoken_step_join(before_);
    }

private:
    bool joined_;
    StepId before_{};
};

}  // namespace PERTOKEN_DETAIL_VARIANT
}  // namespace pertoken
