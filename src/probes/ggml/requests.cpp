#include "ggml/requests.hpp"

#include <utility>

#include "runtime/probe_api/probe_api.hpp"
#include "runtime/steps/requests.hpp"

namespace ptk::ggml {

void SequenceRequests::assign(int32_t sequence, pertoken_request request, Ticks arrival) {
    end(sequence);
    if (!make(sequence)) return pertoken_private_request_end_at_last_token(request);
    requests_[sequence] = {.handle = request, .arrival = arrival, .was_queued = true};
    set_slot(sequence);
}

void SequenceRequests::join(int32_t sequence, const BatchStep& step) {
    if (!make(sequence)) return;
    Request& request = requests_[sequence];
    if (request.handle.id == 0) request = {pertoken_private_request_begin_at(step.lane, step.begin), step.begin};
    request.has_joined = true;
    pertoken_request_join(request.handle, step.step);
}

void SequenceRequests::fork(int32_t sequence, int32_t source, BatchStep step) {
    if (!knows(source)) return;
    end_if_begun(sequence);
    step.begin = requests_[source].arrival;
    join(sequence, step);
}

void SequenceRequests::set_slot(int32_t sequence) {
    if (!knows(sequence) || std::exchange(requests_[sequence].has_slot, true)) return;
    pertoken_private_request_set_slot(requests_[sequence].handle, static_cast<uint32_t>(sequence));
}

void SequenceRequests::add_to_prompt(int32_t sequence, int32_t position, int32_t token) {
    if (!knows(sequence) || requests_[sequence].has_emitted) return;
    Request& request = requests_[sequence];
    if (request.prompt.reader == 0) {
        if (position < 0) return;
        request.prompt = seen_.begin();
        request.cached = static_cast<uint32_t>(position);
    }
    seen_.read(request.prompt, token);
}

void SequenceRequests::record_prompt(int32_t sequence) {
    if (!knows(sequence) || requests_[sequence].has_emitted || requests_[sequence].prompt.reader == 0) return;
    const Request& request = requests_[sequence];
    pertoken_private_request_set_prompt(request.handle,
                                        {request.cached, request.prompt.tokens, request.prompt.repeated});
}

void SequenceRequests::add_tokens(int32_t sequence, uint32_t tokens) {
    if (!knows(sequence)) return;
    requests_[sequence].has_emitted |= tokens != 0;
    pertoken_request_add_tokens(requests_[sequence].handle, tokens);
}

void SequenceRequests::end(int32_t sequence, Ending ending) {
    if (!knows(sequence)) return;
    const pertoken_request handle = std::exchange(requests_[sequence], {}).handle;
    ending != Ending::unknown ? pertoken_private_request_end_as(handle, ending)
                              : pertoken_private_request_end_at_last_token(handle);
}

void SequenceRequests::end_if_begun(int32_t sequence) {
    if (knows(sequence) && requests_[sequence].has_joined) end(sequence);
}

void SequenceRequests::release() {
    for (const Request& request : requests_) pertoken_private_request_end_at_last_token(request.handle);
    requests_.release();
    seen_.release();
}

void record_batch(pertoken_step step, size_t sequences, uint64_t context_tokens, uint64_t bounds) {
    const MarkFields mark{.kind = MarkKind::batch,
                          .step = step,
                          .values = {static_cast<int64_t>(sequences), static_cast<int64_t>(context_tokens),
                                     static_cast<int64_t>(bounds)}};
    if (step.id != 0) pertoken_private_record_mark(&mark);
}

}  // namespace ptk::ggml
