// The words that the guest and the command share. The numbers are stored in segments and recordings: only append.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/lines.hpp"

namespace ptk {

enum class Phase : uint8_t { prefill, decode, mixed, other };
inline constexpr std::array<std::string_view, 4> phase_names{"prefill", "decode", "mixed", "other"};
inline constexpr size_t phase_count = phase_names.size();

constexpr bool has_prompt(Phase phase) { return phase == Phase::prefill || phase == Phase::mixed; }

enum class Role : uint8_t { main, draft };
inline constexpr std::array<std::string_view, 2> role_names{"main", "draft"};

/// The fixed counts, by id. Id 0 is nobody's, and an engine's own counts follow these.
inline constexpr std::array<std::string_view, 11> fixed_count_names{
    "",           "dispatches",   "barriers", "commits",    "cold_allocs", "residency_flushes",
    "sync_waits", "sync_wait_ns", "evals",    "item_reads", "blob_reads"};
inline constexpr uint32_t max_counts = 64;

enum class MetricKind : uint8_t { counter, gauge, histogram };
inline constexpr std::array<std::string_view, 3> metric_kind_names{"counter", "gauge", "histogram"};

/// The kinds of instant, each with the meaning of its values. A reader passes over kinds that it does not know.
enum class MarkKind : uint8_t {
    none,
    // The first value of these four is the request's id.
    request_joined,       ///< it is in a step that works for the request. values: -, its age in ns or 0
    request_first_token,  ///< values: -, how many came, the nanoseconds since its arrival
    request_token,        ///< values: -, how many came, how many it had before
    request_ended,        ///< values: -, all its tokens, the nanoseconds for each after the first
    /// values: the item; 1 for a hit, 0 for a miss or -1 if unknown; the tokens that chose it, where 0 means one.
    /// Its site is a read tracker's, or has the same fields (metrics/reads.hpp)
    item_used,
    /// What the system says of a step so far; its latest one counts. values: the nanoseconds that its thread was off
    /// the CPU; that thread's preemptions, with its sleeps in the high 32 bits; the bytes that the process read
    usage,
    /// What a step's batch held. values: its sequences; the sum of their context lengths after it, or 0 if those are
    /// not known; a set of Bound, by bit_of
    batch,
    /// How long the lane's model took to load, in its first step. values: nanoseconds
    load,
    // These three come together, from the command, and hold for the steps of their process until the next ones. A rate
    // is in millionths of a CPU, over the time in which the process was in a step.
    cpu_use,     ///< values: the rate at which its threads ran; at which they waited in a run queue; its busy threads
    cpu_taken,   ///< values: the rate of the hypervisor's steal, or -1; of its quota's throttling; of others' work
    cpu_limits,  ///< values: the CPUs that it may run on; the cores that those belong to; its quota as a rate, or 0
    // The first value of these five is a request's id, and the latest of each stands.
    request_slot,       ///< values: -, its slot
    request_prompt,     ///< values: -, the tokens of its prompt that were cached, and those that were processed
    request_repeated,   ///< values: -, those processed that the engine had processed for an earlier request too
    request_preempted,  ///< it lost its place in the cache, and waits again
    request_ending,  ///< just before request_ended. values: -, an Ending, the nanoseconds from its arrival to its end
    /// values: the millionths of the KV cache that were in use, or -1; 1 if the step was refused for lack of room
    cache,
    /// Evidence of whose code it was. Its site's name is a function, and its tensor that function's file.
    /// values: a Deed; its amount; the line in the file, or 0
    caller,
    // These two join the steps of several processes, and reach no recording. Their first value is the same.
    step_has_parts,  ///< values: -, how many
    step_is_part,    ///< values: -, its rank
};
inline constexpr double one_cpu = 1e6;

/// What a function was seen to do. The first two are sampled, in nanoseconds, and the last is counted.
enum class Deed : uint8_t { host_time, sample_time, waits };

/// How a request ended.
enum class Ending : uint8_t { unknown, stop, length, cancelled, error };
inline constexpr std::array<std::string_view, 5> ending_names{"unknown", "stop", "length", "cancelled", "error"};

/// A figure that a probe cannot know exactly from outside the engine.
enum class Bound : uint8_t {
    output_tokens,    ///< at most: outputs were counted as they were computed, and the engine may have discarded some
    first_token,      ///< at least: the request may have waited in a queue before its first step
    accepted_drafts,  ///< at least: one token was counted for each request, however many drafts were accepted
};

/// A probe states a fact about the run as a note: this, its name, "=" and its value.
inline constexpr std::string_view fact_note_prefix = "pertoken fact: ";
/// With a device's name, a fact: the bytes a second that the device itself gives for its memory.
inline constexpr std::string_view own_bandwidth_fact = "own_bandwidth.";

/// Everything that can be lost on the way from an engine to a report.
enum class Loss : uint8_t {
    ring_overrun,       ///< ring records overwritten before a reader copied them
    table_full,         ///< registrations past a limit on names, lanes, counts, series or open steps
    segment_full,       ///< records or totals that found no room in shared memory
    text_cut,           ///< names longer than the limit
    invalid_argument,   ///< calls refused for an argument that is out of range
    invalid_timestamp,  ///< events whose times cannot be right
    late_event,         ///< events that came after their step was final
    missed_node,        ///< graph nodes that ran unseen by the hooks
    step_overflow,      ///< events past the limit for one step
    corrupt_input,      ///< segments or records that could not be understood
    missed_op,          ///< device work whose times never came: dropped by the driver, failed or never finished
    nested_call,        ///< calls refused because they came from within another, or from a fork handler
};
inline constexpr auto loss_names = std::to_array<std::string_view>({
    "ring_overrun",
    "table_full",
    "segment_full",
    "text_cut",
    "invalid_argument",
    "invalid_timestamp",
    "late_event",
    "missed_node",
    "step_overflow",
    "corrupt_input",
    "missed_op",
    "nested_call",
});
inline constexpr size_t loss_count = loss_names.size();

template <class Enum>
constexpr size_t index_of(Enum value) {
    return static_cast<size_t>(value);
}

/// The bit for a line or a count in a set of them.
template <class Enum>
constexpr uint64_t bit_of(Enum value) {
    return uint64_t{1} << index_of(value);
}

constexpr std::string_view name_of(Phase phase) { return phase_names[index_of(phase)]; }
constexpr std::string_view name_of(Ending ending) { return ending_names[index_of(ending)]; }
constexpr std::string_view name_of(Role role) { return role_names[index_of(role)]; }
constexpr std::string_view name_of(MetricKind kind) { return metric_kind_names[index_of(kind)]; }
constexpr std::string_view name_of(Loss loss) { return loss_names[index_of(loss)]; }

/// An op that several threads ran says how much of its time they spent at barriers: 0 if that was not measured, and
/// otherwise 1 plus so many parts of this many.
inline constexpr uint32_t barrier_parts = 62;

/// What one execution of an op handled. Zero means unknown.
struct Shape {
    std::array<uint32_t, 4> extent{};  ///< of the result, contiguous dimension first
    uint64_t bytes = 0;                ///< read and written
    uint64_t flops = 0;

    bool operator==(const Shape&) const = default;
};

}  // namespace ptk
