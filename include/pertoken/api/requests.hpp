// Requests: one generation each, from its arrival to its last token.
#pragma once

#include <pertoken/abi/requests.h>

#include <pertoken/api/steps.hpp>

namespace pertoken {
inline namespace PERTOKEN_DETAIL_VARIANT {

enum class Ending : uint32_t { unknown, stop, length, cancelled, error };

/// A request from its arrival until end() or destruction. It may be moved to another thread.
class Request {
public:
    /// Make it before any queue, so that the wait is part of its time to first token.
    explicit Request(Lane lane = Lane{}) noexcept {
        if (PERTOKEN_ON()) handle_ = pertoken_request_begin(lane.handle());
    }
    /// For one that arrived `waited_ns` ago.
    Request(Lane lane, uint64_t waited_ns) noexcept {
        if (PERTOKEN_ON()) handle_ = pertoken_request_begin_after(lane.handle(), waited_ns);
    }
    Request(Request&& other) noexcept : handle_(other.handle_) { other.handle_ = {}; }
    Request& operator=(Request&& other) noexcept {
        if (this != &other) {
            end();
            handle_ = other.handle_;
            other.handle_ = {};
        }
        return *this;
    }
    ~Request() { end(); }

    /// Says that this open step works for the request, perhaps among others.
    void join(const Step& step) const noexcept { join(step.id()); }
    void join(StepId step) const noexcept {
        if (PERTOKEN_DETAIL_BUILT && handle_.id != 0) pertoken_request_join(handle_, step);
    }
    void set_slot(uint32_t slot) const noexcept {
        if (PERTOKEN_DETAIL_BUILT && handle_.id != 0) pertoken_request_set_slot(handle_, slot);
    }
    /// The tokens of its prompt that were cached, those processed, and those of the latter that were processed before.
    void set_prompt(uint32_t cached, uint32_t processed, uint32_t repeated = 0) const noexcept {
        if (PERTOKEN_DETAIL_BUILT && handle_.id != 0) pertoken_request_set_prompt(handle_, cached, processed, repeated);
    }
    /// It has lost its place because the cache was full.
    void preempt() const noexcept {
        if (PERTOKEN_DETAIL_BUILT && handle_.id != 0) pertoken_request_preempt(handle_);
    }
    /// The request has got this many more output tokens, now.
    void add_tokens(uint32_t tokens = 1) const noexcept {
        if (PERTOKEN_DETAIL_BUILT && handle_.id != 0) pertoken_request_add_tokens(handle_, tokens);
    }
    /// Ends the request. Ending it again does nothing.
    void end() const noexcept {
        if (PERTOKEN_DETAIL_BUILT && handle_.id != 0) pertoken_request_end(handle_);
    }
    void end(Ending ending) const noexcept {
        if (PERTOKEN_DETAIL_BUILT && handle_.id != 0)
            pertoken_request_end_as(handle_, static_cast<pertoken_ending>(ending));
    }
    pertoken_request handle() const noexcept { return handle_; }

private:
    pertoken_request handle_{};
};

}  // namespace PERTOKEN_DETAIL_VARIANT
}  // namespace pertoken
