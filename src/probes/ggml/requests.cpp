#include "ggml/requests.hpp"

#include "runtime/probe_api/probe_api.hpp"
#include "runtime/steps/requests.hpp"

namespace ptk::ggml {

void SequenceRequests::join(int32_t sequence, const BatchStep& step) {
    if (!knows(sequence) && !requests_.resize(static_cast<size_t>(sequence) + 1)) return;
    Request& request = requests_[sequence];
    if (request.handle.id == 0) request = {pertoken_private_request_begin_at(step.lane, step.begin), step.begin};
    pertoken_request_join(request.handle, step.step);
}

void SequenceRequests::fork(int32_t sequence, int32_t source, BatchStep step) {
    if (!knows(source)) return;
    end(sequence);
    step.begin = requests_[source].arrival;
    join(sequence, step);
}

void SequenceRequests::add_tokens(int32_t sequence, uint32_t tokens) {
    if (knows(sequence)) pertoken_request_add_tokens(requests_[sequence].handle, tokens);
}

void SequenceRequests::end(int32_t sequence) {
    if (!knows(sequence)) return;
    pertoken_private_request_end_at_last_token(requests_[sequence].handle);
    requests_[sequence].handle = {};
}

void SequenceRequests::release() {
    for (const Request& request : requests_) pertoken_private_request_end_at_last_token(request.handle);
    requests_.release();
}

void record_batch(pertoken_step step, size_t sequences, uint64_t context_tokens, uint64_t bounds) {
    const MarkFields mark{.kind = MarkKind::batch,
                          .step = step,
                          .values = {static_cast<int64_t>(sequences), static_cast<int64_t>(context_tokens),
                                     static_cast<int64_t>(bounds)}};
    if (step.id != 0) pertoken_private_record_mark(&mark);
}

}  // namespace ptk::ggml
