// The steps of one call of transformers' `generate`, from what its loop is seen to do. This runs with the caches cold
// from the model's pass, where each Python call would cost microseconds.
#include <algorithm>
#include <utility>

#include "parts.hpp"

namespace ptk::python {
namespace {

/// A step runs from the preparing of one pass to that of the next. Only the generating thread may use it.
class Generation {
public:
    /// `request` is 0 for a draft model.
    Generation(uint32_t lane, Handle line, Handle name, uint64_t request, bool has_prompt)
        : lane_{lane},
          request_{request},
          forward_(site_of(line, name, Py_None)),
          sample_(pertoken_site_register(PERTOKEN_LINE_SAMPLE, "choose tokens", -1)),
          has_prompt_(has_prompt) {}

    /// Some models, such as Whisper, run the loop several times in a call.
    void loop_begins(Handle beams) {
        beams_ = std::max(whole<uint32_t>(beams, "num_beams"), 1U);
        finished_.clear();
    }

    void encoder_begins(uint32_t tokens) {
        has_prompt_ = true;
        pass_begins();
        forward_begins(0, tokens, 0);
    }

    void pass_begins() {
        tokens_chosen();  // for a loop of the user's own, which need not ask whether to stop
        end_step();
        input_tokens_ = 0;
        step_ = begin_step(lane_, has_prompt_ ? PERTOKEN_PHASE_PREFILL : PERTOKEN_PHASE_DECODE, 0, 0);
        outer_ = enter_step(step_.id);
        pertoken_request_join(request_, step_);
    }

    void forward_begins(uint32_t rows, uint32_t tokens, uint32_t cached) {
        rows_ = rows;
        if (step_.id == 0) return;
        input_tokens_ = tokens;
        pertoken_step_set_tokens(step_, input_tokens_, 0);
        if (has_prompt_) {
            if (prompt_tokens_ == 0) cached_tokens_ = cached;
            prompt_tokens_ += tokens / std::max(rows, 1U);
            pertoken_request_set_prompt(request_, cached_tokens_, prompt_tokens_, 0);
        }
        lap(&forward_);
    }

    void forward_ended() {
        if (open_ == &forward_) lap(&sample_);
    }

    void sequences_grow(Handle tokens) {
        forward_ended();
        has_prompt_ = false;
        new_tokens_ = whole<uint32_t>(tokens, "num_new_tokens");
    }

    /// A sequence that has finished is only padded, and the beams of a prompt give one token between them.
    /// Returns whether some sequences may finish before others.
    bool tokens_chosen() {
        if (step_.id != 0 && new_tokens_ != 0) {
            lap(nullptr);
            const auto done = static_cast<uint32_t>(std::ranges::count(finished_, 1));
            const uint32_t sequences = std::max(rows_ / beams_, done) - done;
            pertoken_step_set_tokens(step_, input_tokens_, sequences * new_tokens_);
            if (sequences != 0) pertoken_request_add_tokens(request_, new_tokens_);
        }
        new_tokens_ = 0;
        return rows_ > 1 && beams_ == 1;
    }

    void rows_finished(Handle flags) {
        size_t row = 0;
        for_each_item(flags, [&](Handle flag) {
            finished_.resize(std::max(finished_.size(), row + 1));
            finished_[row++] |= from_python<bool>(flag) ? 1 : 0;
        });
    }

    void end_step() {
        lap(nullptr);
        if (step_.id == 0) return;
        python::end_step(step_);
        leave_step(step_.id, outer_);
        step_ = {};
    }

    /// Ends the open step before a draft model's call, and returns whether this is the first such call.
    bool draft_begins() {
        end_step();
        return !std::exchange(has_drafted_, true);
    }

private:
    void lap(const pertoken_site* next) {
        if (open_ != nullptr) pertoken_span_end(span_);
        open_ = next;
        if (next == nullptr) return;
        follow_context();
        span_ = pertoken_span_begin(*next);
    }

    pertoken_lane lane_;
    pertoken_request request_;
    pertoken_site forward_;
    pertoken_site sample_;
    bool has_prompt_;
    bool has_drafted_ = false;
    pertoken_step step_{};
    uint64_t outer_ = 0;
    const pertoken_site* open_ = nullptr;  ///< that of `span_`
    pertoken_span span_{};
    uint32_t beams_ = 1;
    uint32_t rows_ = 0;
    uint32_t input_tokens_ = 0;
    uint32_t cached_tokens_ = 0;
    uint32_t prompt_tokens_ = 0;
    uint32_t new_tokens_ = 0;
    std::vector<uint8_t> finished_;
};

}  // namespace

void bind_generation(Handle module) {
    using Made = Class<Generation>;
    define(module, "generation_begin", [](uint32_t lane, Handle line, Handle name, uint64_t request, bool has_prompt) {
        return Made::make({lane, line, name, request, has_prompt});
    });
    Made::add_to(module, "pertoken._native.Generation",
                 {
                     Made::method<&Generation::loop_begins>("loop_begins"),
                     Made::method<&Generation::encoder_begins>("encoder_begins"),
                     Made::method<&Generation::pass_begins>("pass_begins"),
                     Made::method<&Generation::forward_begins>("forward_begins"),
                     Made::method<&Generation::forward_ended>("forward_ended"),
                     Made::method<&Generation::sequences_grow>("sequences_grow"),
                     Made::method<&Generation::tokens_chosen>("tokens_chosen"),
                     Made::method<&Generation::rows_finished>("rows_finished"),
                     Made::method<&Generation::end_step>("end_step"),
                     Made::method<&Generation::draft_begins>("draft_begins"),
                 });
}

}  // namespace ptk::python
