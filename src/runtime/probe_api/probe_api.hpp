// What probes need beyond the public API. It is private, and may change with any release.
#pragma once

#include <pertoken/pertoken.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "core/platform/ticks.hpp"
#include "core/vocabulary.hpp"
#include "runtime/probe_api/private_call.hpp"

namespace ptk {

struct SiteFields {
    Line line = Line::op;
    std::string_view name;
    std::string_view tensor;
    std::string_view weight;
    std::string_view type;
    int32_t layer = -1;
};

/// One of a series of ops that ran back to back on the calling thread.
struct NodeSite {
    pertoken_site site;
    uint32_t shape;  ///< its index in NodeSeries::shapes plus one, or 0
};

struct NodeSeries {
    const NodeSite* nodes;
    const Ticks* begins;
    size_t count;
    Ticks end;
    const Shape* shapes;  ///< fewer than max_shape_slots
    size_t shape_count;
    const uint8_t* barrier_shares;  ///< see barrier_parts. May be null
};

/// A stretch of the calling thread's time, reported after the fact.
struct Interval {
    pertoken_site site{};
    pertoken_step step{};  ///< none means the calling thread's
    Ticks begin{};
    Ticks end{};
    bool in_flight = false;  ///< work in the background, which by itself delays no step
    uint64_t bytes = 0;
    int64_t item = -1;
    uint64_t flops = 0;
};

/// An instant with a few numbers.
struct MarkFields {
    MarkKind kind{};
    pertoken_site site{};
    pertoken_step step{};  ///< none means the calling thread's
    std::array<int64_t, 3> values{};
    Ticks time{};  ///< 0 means now
};

inline Ticks ticks_now() { return Ticks{pertoken_now().value}; }

}  // namespace ptk

PTK_PRIVATE_CALL(ptk::ClockSource, pertoken_private_clock_source);
/// Makes the calling thread's ring now, so that its first step does not pay for it.
PTK_PRIVATE_CALL(void, pertoken_private_prepare_thread);

PTK_PRIVATE_CALL(pertoken_site, pertoken_private_site_register, const ptk::SiteFields* site);
PTK_PRIVATE_CALL(void, pertoken_private_lane_restate, pertoken_lane lane, const char* model, ptk::Role role);

PTK_PRIVATE_CALL(pertoken_step, pertoken_private_step_begin_at, pertoken_lane lane, ptk::Phase phase,
                 uint32_t input_tokens, uint32_t output_tokens, ptk::Ticks time);
PTK_PRIVATE_CALL(void, pertoken_private_step_end_at, pertoken_step step, ptk::Ticks time);
/// Says that the step ends at `time` unless more is heard of it, for a probe that learns of an end only later.
PTK_PRIVATE_CALL(void, pertoken_private_step_pause, pertoken_step step, ptk::Ticks time);
/// For an open step that has not paused.
PTK_PRIVATE_CALL(void, pertoken_private_step_set_phase, pertoken_step step, ptk::Phase phase);
/// The open step that the calling thread began or joined, if any.
PTK_PRIVATE_CALL(pertoken_step, pertoken_private_own_step);
/// Whether the calling thread's ops are to be timed now.
PTK_PRIVATE_CALL(bool, pertoken_private_times_ops);

PTK_PRIVATE_CALL(void, pertoken_private_record_nodes, const ptk::NodeSeries* series);
PTK_PRIVATE_CALL(void, pertoken_private_record_interval, const ptk::Interval* interval);
PTK_PRIVATE_CALL(void, pertoken_private_record_mark, const ptk::MarkFields* mark);
/// A wait for `ticket` from `begin` until now, for a caller that waits by its own means.
PTK_PRIVATE_CALL(void, pertoken_private_record_wait, const pertoken_ticket* ticket, ptk::Ticks begin,
                 pertoken_step step);

/// Says that these lines and counts are watched, so that having none of them means zero.
PTK_PRIVATE_CALL(void, pertoken_private_declare_measured, uint64_t lines, uint64_t counts);
PTK_PRIVATE_CALL(void, pertoken_private_lose, ptk::Loss loss, uint64_t amount);
