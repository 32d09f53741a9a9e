// What requests waited for, from their arrival to their end.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string_view>

#include "analysis/statistics.hpp"
#include "trace/model.hpp"

namespace ptk {

/// What a request was waiting for at some instant.
enum class Wait : uint8_t {
    own_steps,
    shared_prefill,  ///< a step of its own that also held another's prompt
    other_prefill,   ///< a step without it that held a prompt
    other_steps,
    draft,
    between_steps,
    preempted,  ///< from the loss of its place in the cache until its next token
    // These come only before the first token.
    queue,
    own_prefill,
};
inline constexpr auto wait_names =
    std::to_array<std::string_view>({"own_steps", "shared_prefill", "other_prefill", "other_steps", "draft",
                                     "between_steps", "preempted", "queue", "own_prefill"});
inline constexpr size_t inter_token_waits = index_of(Wait::queue);
constexpr std::string_view name_of(Wait wait) { return wait_names[index_of(wait)]; }
using WaitTimes = std::array<int64_t, wait_names.size()>;

inline int64_t total_of(const WaitTimes& waits) { return std::accumulate(waits.begin(), waits.end(), int64_t{0}); }

/// An instant, and the step of the lane that was running or had last run.
struct Moment {
    int64_t ns = no_time;
    uint64_t step = 0;

    bool is_known() const { return ns != no_time; }
};

/// One request. What was not seen is no_time or nothing.
struct RequestRow {
    uint32_t lane = 0;
    /// For one that came before the input began, when it was first seen.
    Moment arrival;
    /// The begin of its first step.
    Moment start;
    Moment first_token;
    int64_t last_token_ns = no_time;
    /// For one that has not ended, when it was last seen.
    Moment end;
    bool has_arrival = false;
    bool has_ended = false;
    /// It may have waited before `arrival`.
    bool hides_queue = false;
    /// Its last step was refused for lack of room in the cache.
    bool was_refused = false;
    Ending ending = Ending::unknown;

    std::optional<uint32_t> slot;
    std::optional<uint32_t> cached_tokens;
    std::optional<uint32_t> prompt_tokens;  ///< those processed
    uint32_t repeated_tokens = 0;
    uint32_t preemptions = 0;
    uint64_t output_tokens = 0;
    /// Those after the first that came, which may have been several.
    uint64_t later_tokens = 0;

    /// They add up to its latency.
    WaitTimes waits{};
    /// The parts of its wait in the queue during which every slot was taken, and the cache was nearly full.
    int64_t without_slot_ns = 0;
    int64_t without_cache_ns = 0;
    /// What other requests' long prompts added to its waits for tokens.
    int64_t behind_prompts_ns = 0;

    /// Its longest wait from one token to the next, and the largest part of that.
    Moment stall;
    int64_t stall_ns = 0;
    Wait stall_cause = Wait::own_steps;

    int64_t latency_ns() const { return end.ns - arrival.ns; }
    std::optional<int64_t> queue_ns() const {
        return has_arrival && !hides_queue ? std::optional{waits[index_of(Wait::queue)]} : std::nullopt;
    }
    std::optional<int64_t> first_token_ns() const {
        return has_arrival && first_token.is_known() ? std::optional{first_token.ns - arrival.ns} : std::nullopt;
    }
    /// Whether its longest wait stands out from its others.
    bool was_stalled() const {
        constexpr int64_t times_usual = 4;
        return later_tokens > 1 && stall_ns / times_usual > (last_token_ns - first_token.ns - stall_ns) /
                                                                static_cast<int64_t>(later_tokens - 1);
    }
    /// After its first token.
    std::optional<double> tokens_per_second() const {
        if (later_tokens == 0 || last_token_ns <= first_token.ns) return std::nullopt;
        return static_cast<double>(later_tokens) * 1e9 / static_cast<double>(last_token_ns - first_token.ns);
    }
};

/// Those of one lane.
struct RequestReport {
    uint64_t requests = 0;  ///< that got a token
    uint64_t finished = 0;
    uint64_t output_tokens = 0;
    /// Whether that may include tokens that the engine discarded.
    bool output_is_bound = false;
    /// Whether a request may have waited in a queue that the probe cannot see, so that its first token took longer.
    bool leaves_out_queue = false;
    /// Each is absent if it has no values.
    std::optional<Quantiles> first_token_ns;
    std::optional<Quantiles> queue_ns;
    std::optional<Quantiles> per_output_token_ns;
    std::optional<Quantiles> inter_token_ns;
    /// The stretches from one token to the next: how many, the parts of all, and those of the longest.
    uint64_t gaps = 0;
    WaitTimes waits{};
    WaitTimes longest{};
    /// Of the prompts whose tokens are known.
    uint64_t cached_tokens = 0;
    uint64_t prompt_tokens = 0;
    uint64_t repeated_tokens = 0;
    /// With a token or without.
    uint64_t failed = 0;
    uint64_t cancelled = 0;
    /// Steps that the engine refused for lack of room in its cache, and their time.
    uint64_t refused_steps = 0;
    int64_t refused_ns = 0;
};

}  // namespace ptk
