// The metrics of a lane's requests, which are exact whatever happens to the rings.
#pragma once

#include <pertoken/pertoken.h>

namespace ptk::runtime {

struct RequestMetrics {
    pertoken_histogram first_token;
    /// Once for each request: (duration - time to first token) / (tokens - 1).
    pertoken_histogram per_token;
    pertoken_histogram duration;
    /// Once for each later token, or tokens that come together.
    pertoken_histogram between;
    pertoken_histogram queue;
    pertoken_gauge waiting;
    pertoken_gauge running;
    pertoken_counter cached_tokens;
    pertoken_counter processed_tokens;
    pertoken_counter preemptions;
};

/// Registers them, unless that has been done. A lane whose queue cannot be seen has no `queue`, `waiting` or
/// `running`, since its requests' ends are seen late.
void prepare_request_metrics(uint32_t lane, bool hides_queue);
const RequestMetrics& request_metrics(uint32_t lane);

}  // namespace ptk::runtime
