// Requests, as marks in the rings and as metrics by lane.
#pragma once

#include <pertoken/pertoken.h>

#include "core/platform/ticks.hpp"
#include "core/vocabulary.hpp"
#include "runtime/probe_api/private_call.hpp"

namespace ptk {

struct PromptTokens {
    uint32_t cached = 0;
    uint32_t processed = 0;
    uint32_t repeated = 0;
};

}  // namespace ptk

namespace ptk::runtime {

/// In a forked child.
void forget_requests();

}  // namespace ptk::runtime

/// Makes a server's metrics exist before its first request.
PTK_PRIVATE_CALL(void, pertoken_private_lane_serves, pertoken_lane lane, bool hides_queue);
/// For a probe that learns of an arrival, or of a token, only later.
PTK_PRIVATE_CALL(pertoken_request, pertoken_private_request_begin_at, pertoken_lane lane, ptk::Ticks arrival);
PTK_PRIVATE_CALL(void, pertoken_private_request_add_token_at, pertoken_request request, ptk::Ticks time);
/// For a probe that learns of an end only later. A request that had no token is dropped.
PTK_PRIVATE_CALL(void, pertoken_private_request_end_at_last_token, pertoken_request request);

// As the public calls, which not every release has.
PTK_PRIVATE_CALL(void, pertoken_private_request_set_slot, pertoken_request request, uint32_t slot);
PTK_PRIVATE_CALL(void, pertoken_private_request_set_prompt, pertoken_request request, ptk::PromptTokens prompt);
PTK_PRIVATE_CALL(void, pertoken_private_request_end_as, pertoken_request request, ptk::Ending ending);
