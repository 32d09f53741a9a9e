#include "ggml/llama/requests.hpp"

#include "runtime/steps/requests.hpp"

namespace ptk::ggml {

void LlamaRequests::on_step(pertoken_lane lane, pertoken_step step, const Sequences& sequences) {
    for (const int32_t sequence : sequences.in_batch()) {
        if (!knows(sequence) && !requests_.resize(static_cast<size_t>(sequence) + 1)) continue;
        if (!sequences.carries_on(sequence)) end(sequence);
        pertoken_request& request = requests_[sequence];
        if (request.id == 0) request = pertoken_request_begin(lane);
        pertoken_request_join(request, step);
    }
}

void LlamaRequests::on_token(int32_t sequence) {
    if (knows(sequence)) pertoken_request_add_tokens(requests_[sequence], 1);
}

void LlamaRequests::end(int32_t sequence) {
    if (!knows(sequence)) return;
    pertoken_private_request_end_at_last_token(requests_[sequence]);
    requests_[sequence] = {};
}

void LlamaRequests::release() {
    for (const pertoken_request request : requests_) pertoken_private_request_end_at_last_token(request);
    requests_.release();
}

}  // namespace ptk::ggml
