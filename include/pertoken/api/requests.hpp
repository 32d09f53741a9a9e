// Requests: one generation each, from its arrival to its last token.
#pragma once

#include <pertoken/abi/requests.h>

#include <pertoken/api/steps.hpp>

namespace pertoken {
inline namespace PERTOKEN_DETAIL_VARIANT {

/// A request from its arrival until end() or destruction. It may be moved to another thread.
class Request {
public:
    /// Make it before any queue, so that the wait is part of its time to first token.
    explicit Request(Lane lane = Lane{}) noexcept {
        if (PERTOKEN_ON()) handle_ = pertoken_request_begin(lane.handle());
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
    /// The request has got this many more output tokens, now.
    void add_tokens(uint32_t tokens = 1) const noexcept {
        if (PERTOKEN_DETAIL_BUILT && handle_.id != 0) pertoken_request_add_tokens(handle_, tokens);
    }
    /// Ends the request. Ending it again does nothing.
    void end() const noexcept {
        if (PERTOKEN_DETAIL_BUILT && handle_.id != 0) pertoken_request_end(handle_);
    }
    pertoken_request handle() const noexcept { return handle_; }

private:
    pertoken_request handle_{};
};

}  // namespace PERTOKEN_DETAIL_VARIANT
}  // namespace pertoken
