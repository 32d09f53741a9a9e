#include "spans.hpp"

#include <bit>

#include "runtime/devices/device_api.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/process/process.hpp"

namespace ptk::nif {
namespace {

/// Above the id of any real thread on Linux.
constexpr uint64_t first_tid = 1'000'000'000;
constexpr uint32_t track_words = 64;
/// The track that outermost spans share when all others are in use.
constexpr uint32_t shared_track = track_words * 64;

constinit std::array<std::atomic<uint64_t>, track_words> tracks_in_use{};

/// Takes the lowest free track, so that a run has no more tracks than it had processes in spans at once.
uint32_t take_track() {
    for (uint32_t word = 0; word < track_words; ++word) {
        for (uint64_t used = tracks_in_use[word]; used != UINT64_MAX;) {
            const auto bit = static_cast<uint32_t>(std::countr_one(used));
            if (tracks_in_use[word].compare_exchange_weak(used, used | uint64_t{1} << bit)) return word * 64 + bit;
        }
    }
    return shared_track;
}

void give_back_track(const Span& span) {
    if (span.owns_track && span.track != shared_track)
        tracks_in_use[span.track / 64] &= ~(uint64_t{1} << span.track % 64);
}

bool ops_wanted(const Step* step) {
    if (runtime::settings.every == 1) return true;
    const Joined joined{step};
    return pertoken_ops_wanted();
}

}  // namespace

Span::~Span() {
    if (!ended) give_back_track(*this);
}

Term span_begin(ErlNifEnv* env, Step* step, Span* outer, pertoken_line line, uint32_t site) {
    if (!PERTOKEN_ON() || (line == PERTOKEN_LINE_OP && !ops_wanted(step))) return nil(env);
    const bool was_in_sync = outer != nullptr && outer->in_sync;
    const bool is_sync = line == PERTOKEN_LINE_SYNC;
    return make_resource<Span>(env, pertoken_site{site}, if_open(step), outer != nullptr ? outer->track : take_track(),
                               outer == nullptr, was_in_sync || is_sync, is_sync && !was_in_sync, pertoken_now());
}

void span_end(Span* span) {
    if (span == nullptr || span->ended.exchange(true)) return;
    const Ticks end = runtime::now();
    const Origin origin{span->step, first_tid + span->track, Ticks{span->start.value}};
    pertoken_private_record_span_for(&origin, span->site, end);
    give_back_track(*span);
    if (!span->counts_wait) return;
    const Joined joined{span->step};
    pertoken_count(PERTOKEN_COUNT_SYNC_WAITS, 1);
    pertoken_count(PERTOKEN_COUNT_SYNC_WAIT_NS, runtime::elapsed_ns(origin.at, end));
}

}  // namespace ptk::nif
