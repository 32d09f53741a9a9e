// The shape of a server's load: when each request came, and how long its prompt and its reply were.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "trace/model.hpp"

namespace ptk {

struct LoadRequest {
    int64_t arrival_ns = 0;
    uint64_t prompt_tokens = 0;
    uint64_t output_tokens = 0;
    /// When it was answered, where that is known.
    int64_t end_ns = 0;
};

struct Load {
    /// By arrival.
    std::vector<LoadRequest> requests;
    /// How many the recording had. 0 for the default load.
    size_t recorded = 0;
    /// Whether a request began as another left the last free slot. It may have waited in a queue, which is not
    /// recorded.
    bool may_have_queued = false;
};

Load default_load();

/// Takes the load from a recording. A prompt's length is what the engine processed, and so leaves out a cached prefix.
class LoadReader : public Sink {
public:
    void on_step(const Catalog& catalog, const Step& step) override;
    void on_unattributed(const Catalog& catalog, const EventSet& events) override;
    void on_summary(const Catalog&, const Summary&) override {}

    /// The first requests, as many as kept the server busy for `busy_ns`. None if the recording has no requests.
    Load first_requests(int64_t busy_ns) const;

private:
    void take_tokens(const EventSet& events);

    std::map<int64_t, LoadRequest> open_;
    std::vector<LoadRequest> ended_;
    size_t slots_ = SIZE_MAX;
};

}  // namespace ptk
