// Requests, as marks in the rings and as histograms by lane, which are exact whatever happens to the rings.
//
//   gen_ai.server.time_to_first_token     from arrival to the first token
//   gen_ai.server.time_per_output_token   once for each request: (duration - time to first token) / (tokens - 1)
//   gen_ai.server.request.duration
//   pertoken_inter_token_latency_ns       once for each later token, or tokens that come together
#pragma once

#include <pertoken/pertoken.h>

#include "core/platform/ticks.hpp"
#include "runtime/probe_api/private_call.hpp"

namespace ptk::runtime {

/// In a forked child.
void forget_requests();

}  // namespace ptk::runtime

/// For a probe that learns of an end only later. A request that had no token is dropped.
PTK_PRIVATE_CALL(void, pertoken_private_request_end_at_last_token, pertoken_request request);
/// For a probe that learns of an arrival only later.
PTK_PRIVATE_CALL(pertoken_request, pertoken_private_request_begin_at, pertoken_lane lane, ptk::Ticks arrival);
