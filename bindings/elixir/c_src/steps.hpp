// Steps and requests. The runtime gives events to the step of a thread, but a BEAM process shares its thread with
// others and may move to another at any time. So each call brings its process's step, and no thread keeps one.
#pragma once

#include <atomic>

#include "terms.hpp"

namespace ptk::nif {

/// A step that is still open ends when its last reference is dropped, as when its process is killed.
struct Step {
    pertoken_step handle;
    std::atomic<bool> ended{false};

    ~Step() {
        if (!ended) pertoken_step_end(handle);
    }
};

inline pertoken_step handle_of(const Step* step) { return step != nullptr ? step->handle : pertoken_step{}; }
inline pertoken_step if_open(const Step* step) {
    return step != nullptr && !step->ended ? step->handle : pertoken_step{};
}

/// Makes the thread work for a step during one call.
class Joined {
public:
    explicit Joined(pertoken_step step) : joined_(step.id != 0) {
        if (joined_) pertoken_step_join(step);
    }
    explicit Joined(const Step* step) : Joined(if_open(step)) {}
    Joined(const Joined&) = delete;
    Joined& operator=(const Joined&) = delete;
    ~Joined() {
        if (joined_) pertoken_step_join({});
    }

private:
    bool joined_;
};

inline Term step_begin(ErlNifEnv* env, pertoken_lane lane, pertoken_phase phase, uint32_t input, uint32_t output) {
    const pertoken_step step = pertoken_step_begin(lane, phase, input, output);
    if (step.id == 0) return nil(env);
    pertoken_step_join({});
    return make_resource<Step>(env, step);
}

inline void step_end(Step* step) {
    if (step != nullptr && !step->ended.exchange(true)) pertoken_step_end(step->handle);
}

inline void step_set_tokens(Step* step, uint32_t input, uint32_t output) {
    pertoken_step_set_tokens(handle_of(step), input, output);
}

/// A request that is still open ends when its last reference is dropped.
struct Request {
    pertoken_request handle;
    std::atomic<bool> ended{false};

    ~Request() {
        if (!ended) pertoken_request_end(handle);
    }
};

inline Term request_begin(ErlNifEnv* env, pertoken_lane lane, uint64_t waited_ns) {
    const pertoken_request request = pertoken_request_begin_after(lane, waited_ns);
    return request.id != 0 ? make_resource<Request>(env, request) : nil(env);
}

inline void request_join(Request* request, Step* step) {
    if (request != nullptr) pertoken_request_join(request->handle, handle_of(step));
}

inline void request_add_tokens(Request* request, uint32_t tokens) {
    if (request != nullptr) pertoken_request_add_tokens(request->handle, tokens);
}

inline void request_set_slot(Request* request, uint32_t slot) {
    if (request != nullptr) pertoken_request_set_slot(request->handle, slot);
}

inline void request_set_prompt(Request* request, uint32_t cached, uint32_t processed, uint32_t repeated) {
    if (request != nullptr) pertoken_request_set_prompt(request->handle, cached, processed, repeated);
}

inline void request_preempt(Request* request) {
    if (request != nullptr) pertoken_request_preempt(request->handle);
}

inline void request_end(Request* request, pertoken_ending ending) {
    if (request != nullptr && !request->ended.exchange(true)) pertoken_request_end_as(request->handle, ending);
}

}  // namespace ptk::nif
