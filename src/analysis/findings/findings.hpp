// What to fix in a phase, why its slowest steps were slow, and how near it came to the memory's limit.
// docs/report.md says what they mean, and output/words/findings.hpp puts the results into sentences.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/advice/settings.hpp"
#include "analysis/ledger/ledger.hpp"

namespace ptk {

enum class FindingKind : uint8_t {
    encode,
    syncs,
    commits,
    gaps,
    allocations,
    transfers,
    weights,
    sampling,
    host,
    comm,
    dominant_op,
    stalls,
    between_steps,
    // The rest are causes, which explain symptoms such as those above.
    too_many_threads,
    too_few_threads,
    cpu_contention,
    instruction_set,
    no_cache,
    layers_on_cpu,
    attention,
    small_batches,
    // These cost a server's clients time.
    queueing,
    repeated_prefill,
    prompt_stalls,
    cache_full,
};
inline constexpr auto finding_names = std::to_array<std::string_view>({"encode",
                                                                       "syncs",
                                                                       "commits",
                                                                       "gaps",
                                                                       "allocations",
                                                                       "transfers",
                                                                       "weights",
                                                                       "sampling",
                                                                       "host",
                                                                       "comm",
                                                                       "dominant_op",
                                                                       "stalls",
                                                                       "between_steps",
                                                                       "too_many_threads",
                                                                       "too_few_threads",
                                                                       "cpu_contention",
                                                                       "instruction_set",
                                                                       "no_cache",
                                                                       "layers_on_cpu",
                                                                       "attention",
                                                                       "small_batches",
                                                                       "queueing",
                                                                       "repeated_prefill",
                                                                       "prompt_stalls",
                                                                       "cache_full"});
constexpr std::string_view name_of(FindingKind kind) { return finding_names[index_of(kind)]; }

/// Of speed-ups.
struct Range {
    double low = 1;
    double high = 1;
};

struct Caller {
    std::string function;
    std::string file;
    int64_t line = 0;  ///< 0 if it is not known
};

/// What a server's requests lost, in all.
struct RequestCost {
    int64_t ns = 0;
    /// Of all the time that requests took.
    double share = 0;
    uint64_t requests = 0;
    /// The most that one lost.
    int64_t longest_ns = 0;
    uint64_t refused_steps = 0;
    bool is_large = false;
};

struct Finding {
    FindingKind kind{};
    /// Where most of the time is in the ledger.
    Line line = Line::host;
    /// What fixing it would take off the timed steps, in all.
    int64_t recoverable_ns = 0;
    double speedup = 1;
    /// Where the gain is not simply the time that would go: what it lies within.
    std::optional<Range> range;
    /// Without it. Nothing for a phase with no tokens.
    std::optional<double> tokens_per_second;
    /// The op or span that has most of the time, if one has a name, and its time in the timed steps.
    std::string subject;
    int64_t subject_ns = 0;
    /// The code that took most of the time, or made most of the waits.
    std::optional<Caller> caller;
    /// How often a step does what the finding is about: waits, commits, allocates, copies, stalls.
    std::optional<double> per_step;
    /// The time is inferred, and not a line of the ledger.
    bool estimated = false;
    /// For a cause: the amount that it has and the one that it should have, such as threads or layers.
    double has = 0;
    double wants = 0;

    /// Only for the findings about a server, which promise no change in the rate.
    std::optional<RequestCost> requests;

    EngineKind engine = EngineKind::instrumented;
    std::optional<Adjustment> change;
    /// A lossy setting that may do better than `change`.
    std::optional<Adjustment> other_change;
    /// No gain is promised from the change: on some builds and machines it loses.
    bool worth_trying = false;
};

/// Why the lack of a finding proves nothing.
enum class Inconclusive : uint8_t { short_run, lossy, no_ops };
inline constexpr std::array<std::string_view, 3> inconclusive_names{"short_run", "lossy", "no_ops"};
constexpr std::string_view name_of(Inconclusive reason) { return inconclusive_names[index_of(reason)]; }

struct Verdict {
    /// The line that bounds the phase. Nothing where that cannot be told.
    std::optional<Line> bound;
    /// The time between steps is larger still.
    bool bound_between = false;
    /// Causes before their symptoms, and else largest first. With none, and unless it is inconclusive, there is nothing
    /// to fix but the ops.
    std::vector<Finding> findings;
    std::optional<Inconclusive> inconclusive;
    /// The kinds that the input had the data to look for.
    std::vector<FindingKind> checked;

    std::optional<std::string_view> bound_name() const {
        if (bound_between) return name_of(FindingKind::between_steps);
        return bound ? std::optional{name_of(*bound)} : std::nullopt;
    }
};

enum class SlowCause : uint8_t {
    line,         ///< more time on `line`
    descheduled,  ///< its thread was ready to run, and had no core
    blocked,      ///< its thread slept, outside any wait that it declared
    storage,      ///< the process read from storage, as when mapped weights are paged in
    untimed,      ///< its ops were not timed, so nothing can be said
};
inline constexpr std::array<std::string_view, 5> slow_cause_names{"line", "descheduled", "blocked", "storage",
                                                                  "untimed"};
constexpr std::string_view name_of(SlowCause cause) { return slow_cause_names[index_of(cause)]; }

/// A step that took much longer than its neighbours with as many tokens. "Extra" is over what is typical of those.
struct SlowStep {
    uint64_t index = 0;
    int64_t wall_ns = 0;
    int64_t typical_ns = 0;
    SlowCause cause = SlowCause::line;
    /// The line that grew most.
    Line line = Line::host;
    int64_t line_extra_ns = 0;
    /// The op or span that has at least half of that, if one has.
    std::string subject;
    int64_t subject_extra_ns = 0;
    /// Likewise the layer, or -1.
    int32_t layer = -1;
    /// For a read, the kind and the item of the longest wait.
    std::string read_kind;
    int64_t item = -1;
    int64_t off_cpu_extra_ns = 0;
    uint64_t storage_bytes = 0;

    int64_t extra_ns() const { return wall_ns - typical_ns; }
};

/// Slow steps that share a cause in the program.
struct RecurringStall {
    Line line = Line::host;
    std::string subject;
    uint64_t steps = 0;
    int64_t extra_ns = 0;
};

/// Steps that lengthen steadily with the context.
struct Trend {
    uint64_t first_context = 0;
    uint64_t last_context = 0;
    /// The fitted step time at those two.
    int64_t first_ns = 0;
    int64_t last_ns = 0;
    /// The op or span that has at least half of the growth, if one has.
    std::string subject;

    double ns_per_token() const {
        return static_cast<double>(last_ns - first_ns) / static_cast<double>(last_context - first_context);
    }
};

/// What slow steps added to one site.
struct SiteExtra {
    int64_t ns = 0;
    /// The part of it in steps whose cause is storage.
    int64_t paged_ns = 0;
};

struct SlowSteps {
    /// All that were found, and their extra time. Of the timed ones, that time by line.
    uint64_t count = 0;
    int64_t extra_ns = 0;
    LineTimes extra_lines{};
    /// That time by site, as far as it has one. Steps that were not explained are taken to be like those that were.
    std::map<uint32_t, SiteExtra> extra_sites;
    /// The part of the op line's that has another cause, though its steps read enough to be taken for paging.
    int64_t not_paging_ns = 0;
    /// The slowest few dozen, by extra time, largest first.
    std::vector<SlowStep> slowest;
    std::vector<RecurringStall> recurring;
    std::optional<Trend> trend;
};

/// The timed ops whose bytes are known, against the bandwidth of their devices' memory.
struct Limit {
    uint64_t bytes = 0;
    uint64_t flops = 0;
    /// What they took, and what moving their bytes would take. A cache can make the first the smaller.
    int64_t op_ns = 0;
    int64_t least_ns = 0;
    /// If a step took no more than moving those bytes. Nothing for a phase with no tokens.
    std::optional<double> tokens_per_second;
};

}  // namespace ptk
