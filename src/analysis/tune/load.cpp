#include "analysis/tune/load.hpp"

#include <algorithm>
#include <queue>

#include "analysis/advice/settings.hpp"

namespace ptk {
namespace {

bool may_have_queued(const std::vector<LoadRequest>& requests, size_t slots) {
    constexpr int64_t hand_over_ns = 100'000'000;
    std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> ends;
    for (const LoadRequest& request : requests) {
        while (!ends.empty() && ends.top() < request.arrival_ns - hand_over_ns) ends.pop();
        if (ends.size() >= slots) return true;
        ends.push(request.end_ns);
    }
    return false;
}

}  // namespace

Load default_load() {
    Load load;
    for (int64_t i = 0; i < 4; ++i) load.requests.push_back({i * 250'000'000, 128, 32});
    return load;
}

void LoadReader::on_step(const Catalog& catalog, const Step& step) {
    if (const auto slots = number_setting(catalog.lanes[step.lane], "slots")) slots_ = *slots;
    std::vector<LoadRequest*> prompting;
    uint64_t prompt_tokens = step.input_tokens;
    for (const Mark& mark : step.marks) {
        if (mark.kind != MarkKind::request_joined || catalog.lanes[step.lane].role != Role::main) continue;
        const int64_t arrival_ns = step.begin_ns - std::clamp<int64_t>(mark.values[1], 0, INT64_MAX / 4);
        LoadRequest& request = open_.try_emplace(mark.values[0], LoadRequest{arrival_ns}).first->second;
        if (request.output_tokens == 0) {
            prompting.push_back(&request);
        } else if (prompt_tokens != 0) {
            --prompt_tokens;
        }
    }
    // The recording does not say how prompts shared a step.
    for (LoadRequest* request : prompting) request->prompt_tokens += prompt_tokens / prompting.size();
    take_tokens(step);
}

void LoadReader::on_unattributed(const Catalog&, const EventSet& events) { take_tokens(events); }

void LoadReader::take_tokens(const EventSet& events) {
    for (const Mark& mark : events.marks) {
        const auto found = open_.find(mark.values[0]);
        if (found == open_.end()) continue;
        if (mark.kind == MarkKind::request_first_token || mark.kind == MarkKind::request_token) {
            found->second.output_tokens += static_cast<uint32_t>(mark.values[1]);
            found->second.end_ns = mark.at_ns;
        } else if (mark.kind == MarkKind::request_ended) {
            ended_.push_back(found->second);
            open_.erase(found);
        }
    }
}

Load LoadReader::first_requests(int64_t busy_ns) const {
    // Each is a thread and a connection, and a longer prompt than this is a damaged file.
    constexpr size_t most_requests = 256;
    constexpr uint64_t most_tokens = 1 << 24;
    Load load{ended_};
    for (const auto& [id, request] : open_) load.requests.push_back(request);
    std::erase_if(load.requests, [](const LoadRequest& request) {
        return request.output_tokens == 0 || request.prompt_tokens > most_tokens;
    });
    std::ranges::sort(load.requests, {}, &LoadRequest::arrival_ns);
    load.recorded = load.requests.size();
    const int64_t allowed_ns = busy_ns;
    load.may_have_queued = may_have_queued(load.requests, slots_);
    size_t kept = 0;
    int64_t busy_until_ns = INT64_MIN;
    for (; kept < std::min(load.recorded, most_requests); ++kept) {
        const LoadRequest& request = load.requests[kept];
        // Requests that were open together stay together, as far as twice the time.
        const bool overlaps = request.arrival_ns < busy_until_ns;
        if (kept != 0 && busy_ns <= 0 && !overlaps) break;
        busy_ns -= std::max<int64_t>(request.end_ns - std::max(request.arrival_ns, busy_until_ns), 0);
        if (kept != 0 && busy_ns < -allowed_ns) break;
        busy_until_ns = std::max(busy_until_ns, request.end_ns);
    }
    load.requests.resize(kept);
    return load;
}

}  // namespace ptk
