#include "nvtx/ranges.hpp"

#include <algorithm>
#include <array>

#include "core/base/atomics.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::nvtx {
namespace {

struct Pushed {
    Handle domain;
    pertoken_span span;
};

/// The domains' stacks, interleaved.
struct Stack {
    std::array<Pushed, 128> ranges;
    int size;
    int unrecorded;  ///< pushes past the limit that are still to be popped

    int depth_of(Handle domain) const {
        return static_cast<int>(std::count_if(ranges.begin(), ranges.begin() + size,
                                              [domain](const Pushed& range) { return range.domain == domain; }));
    }
};
constinit thread_local Stack stack{};

/// Whoever swaps `id` to `claimed` owns the other fields, until it release-stores the next value.
struct Started {
    uint64_t id;
    pertoken_site site;
    pertoken_ticks begin;
};
constexpr uint64_t claimed = UINT64_MAX;
constinit std::array<Started, 16384> started{};
constinit uint64_t last_id = 0;

bool claim(Started& range, uint64_t id) {
    return __atomic_compare_exchange_n(&range.id, &id, claimed, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

}  // namespace

int push(Handle domain, pertoken_site site) {
    const int depth = stack.depth_of(domain) + stack.unrecorded;
    if (stack.size < std::ssize(stack.ranges)) {
        stack.ranges[stack.size++] = {domain, pertoken_span_begin(site)};
    } else {
        ++stack.unrecorded;
        pertoken_private_lose(Loss::table_full, 1);
    }
    return depth;
}

int pop(Handle domain) {
    if (stack.unrecorded != 0) return stack.depth_of(domain) + --stack.unrecorded;
    for (int at = stack.size - 1; at >= 0; --at) {
        if (stack.ranges[at].domain != domain) continue;
        pertoken_span_end(stack.ranges[at].span);
        std::copy(stack.ranges.begin() + at + 1, stack.ranges.begin() + stack.size, stack.ranges.begin() + at);
        --stack.size;
        return stack.depth_of(domain);
    }
    return -1;
}

uint64_t start(pertoken_site site) {
    // Ids take the slots in turn, and step over the ranges that are still open.
    for (size_t tries = 0; tries < started.size(); ++tries) {
        const uint64_t id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
        Started& range = started[id % started.size()];
        if (!claim(range, 0)) continue;
        range.site = site;
        range.begin = pertoken_now();
        store_release(range.id, id);
        return id;
    }
    pertoken_private_lose(Loss::table_full, 1);
    return 0;
}

void end(uint64_t id) {
    Started& range = started[id % started.size()];
    if (id == 0 || id == claimed || !claim(range, id)) return;
    pertoken_span_since(range.site, range.begin, {});
    store_release(range.id, 0);
}

}  // namespace ptk::nvtx
