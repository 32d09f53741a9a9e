// The event model. Live segments, recordings and foreign traces all become these, and analysis knows nothing else.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/vocabulary.hpp"
#include "trace/metrics.hpp"

namespace ptk {

/// A time that was not measured. All others are nanoseconds on one clock per input, whose zero means nothing.
inline constexpr int64_t no_time = INT64_MIN;
inline constexpr uint32_t no_index = UINT32_MAX;

struct Process {
    uint64_t pid = 0;
    std::string program;
    /// Lines (by bit_of) and counts (by index in Catalog::counts) that were watched even if they never occurred.
    uint64_t measured_lines = 0;
    uint64_t measured_counts = 0;

    bool operator==(const Process&) const = default;
};

/// One engine context.
struct Lane {
    uint32_t process = 0;
    std::string model;
    Role role = Role::main;
    std::string group;  ///< empty unless several lanes share one model
    uint32_t rank = 0;
    std::map<std::string, std::string> settings;

    bool operator==(const Lane&) const = default;
};

/// A setting of a lane whose steps are only stretches of time in which the system saw its process at work.
inline constexpr const char* outside_setting = "seen_from";
inline bool is_seen_from_outside(const Lane& lane) { return lane.settings.contains(outside_setting); }

/// Where events happen: a thread, or a queue of a device.
struct Track {
    uint32_t process = 0;
    std::string device;  ///< empty for a thread
    std::string name;
    uint64_t tid = 0;

    bool is_device() const { return !device.empty(); }
    bool operator==(const Track&) const = default;
};

/// What an event is. Everything here comes from a bounded set; what changes with the batch is in its Shape.
struct Site {
    Line line = Line::host;
    std::string name;
    std::string tensor;
    std::string weight;
    std::string type;
    int32_t layer = -1;

    bool operator==(const Site&) const = default;
};

/// What events refer to, by index. Entries are never removed; those of processes and lanes may be revised.
struct Catalog {
    std::vector<Process> processes;
    std::vector<Lane> lanes;
    std::vector<Track> tracks;
    std::vector<Site> sites;
    /// The fixed counts keep their ids as indices.
    std::vector<std::string> counts{fixed_count_names.begin(), fixed_count_names.end()};
    /// Unix time minus event time, where that is known.
    int64_t unix_offset_ns = no_time;
    /// Whether the source cannot have lost a step whole, so that the time around an incomplete one is still known.
    bool has_every_step = false;
};

/// A span on a thread, or work on a device queue.
struct Event {
    enum Flag : uint8_t {
        continued = 1,  ///< the rest of a span that began in another step, or a wait within it, and so not another call
        in_flight = 2,  ///< background work such as a read, which is on no line of the ledger
    };

    int64_t begin_ns = 0;
    int64_t end_ns = 0;
    uint32_t site = 0;
    uint32_t track = 0;
    uint32_t shape = no_index;   ///< in Step::shapes
    uint32_t detail = no_index;  ///< in Step::details
    uint8_t flags = 0;
    uint8_t barrier_share = 0;  ///< see barrier_parts

    bool operator==(const Event&) const = default;
};

/// What only some events have.
struct EventDetail {
    int64_t launch_ns = no_time;  ///< device work: when its launch call began
    int64_t submit_ns = no_time;  ///< device work: when its launch call returned
    uint32_t launch_track = no_index;
    int64_t item = -1;  ///< a read: what was read, such as an expert

    bool operator==(const EventDetail&) const = default;
};

/// An instant with a few numbers, whose meaning its kind gives.
struct Mark {
    int64_t at_ns = 0;
    MarkKind kind{};
    uint32_t site = no_index;
    std::array<int64_t, 3> values{};

    bool operator==(const Mark&) const = default;
};

struct CountValue {
    uint32_t count = 0;  ///< in Catalog::counts
    uint64_t value = 0;

    bool operator==(const CountValue&) const = default;
};

/// Events, and what they refer to outside the catalog. Of two spans with the same times on one thread, the later in
/// `events` is the inner one; no other order is promised.
struct EventSet {
    std::vector<Event> events;
    std::vector<Shape> shapes;
    std::vector<EventDetail> details;
    std::vector<Mark> marks;

    bool empty() const { return events.empty() && marks.empty(); }
    /// Keeps the memory.
    void clear() {
        events.clear();
        shapes.clear();
        details.clear();
        marks.clear();
    }
    bool operator==(const EventSet&) const = default;
};

/// One pass on a lane, whole: with every event that belongs to it.
struct Step : EventSet {
    uint32_t lane = 0;
    Phase phase = Phase::other;
    bool sampled_out = false;  ///< its ops were left untimed on purpose, under --every
    bool incomplete = false;   ///< a loss may have hit it, or it never ended
    uint32_t input_tokens = 0;
    uint32_t output_tokens = 0;
    int64_t begin_ns = 0;  ///< its marks; the ledger derives its window from these
    int64_t end_ns = 0;
    /// When work that the input does not hold is known to have kept its queues busy until.
    int64_t ready_ns = no_time;
    std::vector<CountValue> counts;

    bool timed() const { return !sampled_out && !incomplete; }
    bool operator==(const Step&) const = default;
};

/// A fact: the process that took the most CPU time while an engine was waiting for a CPU.
inline constexpr const char* neighbour_fact = "busiest_neighbour";

/// A fact: how many ranks of a distributed run the input holds, where their waits for each other were looked for.
inline constexpr const char* ranks_fact = "ranks";
/// With a rank's number, it names the site of the part of a collective that was spent waiting for that rank.
inline constexpr std::string_view rank_wait_prefix = "wait for rank ";

/// What is known of the input as a whole. A later one replaces an earlier one.
struct Summary {
    /// By name. Foreign traces have kinds of their own.
    std::map<std::string, uint64_t> losses;
    /// Things that the report must tell the user, each a sentence or two.
    std::vector<std::string> notes;
    /// Named facts about the machine and the run.
    std::map<std::string, std::string> facts;
    Metrics metrics;

    bool operator==(const Summary&) const = default;
};

/// Takes what a source yields. The catalog is the same object in every call, and covers every index in the call.
class Sink {
public:
    virtual ~Sink() = default;

    /// The steps of a lane come in the order in which they began.
    virtual void on_step(const Catalog& catalog, const Step& step) = 0;
    /// Events that belong to no step. Device work among them comes before the steps that it may have held up.
    virtual void on_unattributed(const Catalog& catalog, const EventSet& events) = 0;
    /// Comes at least once, as the last call.
    virtual void on_summary(const Catalog& catalog, const Summary& summary) = 0;
};

}  // namespace ptk
