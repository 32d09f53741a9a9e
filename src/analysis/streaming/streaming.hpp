// What a phase read from storage, and which experts it used.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ptk {

struct ReadTotals {
    uint64_t reads = 0;
    uint64_t bytes = 0;
    /// From each read's begin to its finish, summed.
    int64_t read_ns = 0;
    int64_t longest_ns = 0;
    /// How long threads waited for them, whether or not an op ran meanwhile.
    int64_t wait_ns = 0;

    ReadTotals& operator+=(const ReadTotals& other);
};

/// One cell of a read tracker.
struct ReadRow : ReadTotals {
    std::string tracker;
    int32_t layer = -1;
    std::string kind;
    std::string source;
};

struct Prefetches {
    uint64_t on_time = 0;
    uint64_t late = 0;
    uint64_t unused = 0;
    /// Not late, but the engine does not say which items it uses.
    uint64_t unknown = 0;
};

/// From a read tracker's events.
struct Reads {
    ReadTotals total;
    /// By tracker, layer, kind and source.
    std::vector<ReadRow> rows;
    /// While at least one read was in flight.
    int64_t busy_ns = 0;
    /// Of the timed steps: the time that reads held them up, and the time in flight that did not.
    int64_t stalled_ns = 0;
    int64_t hidden_ns = 0;
    Prefetches prefetches;
};

/// What the system read from storage for the whole process during the steps, whatever asked for it.
struct Storage {
    uint64_t bytes = 0;
    uint64_t reading_steps = 0;
    /// An estimate of how much longer that made the timed steps' ops on weights. Nothing if there are no such ops.
    std::optional<int64_t> stall_ns;
    /// `stall_ns` by site. Empty if there were no steps to compare with.
    std::map<uint32_t, int64_t> site_stall_ns;
};

/// What a least-recently-used cache of each size would have hit.
struct HitCurve {
    uint64_t uses = 0;
    /// hits[n - 1] is for a cache of n items. A larger cache than the last gets no more.
    std::vector<uint64_t> hits;
};

struct LayerExperts {
    int32_t layer = -1;
    /// For each expert, the tokens that chose it.
    std::map<int64_t, uint64_t> chosen;
    /// With a cache for this layer alone.
    HitCurve curve;
};

/// The items of one kind of one tracker, or the experts that the ggml probe saw.
struct Experts {
    std::string tracker;
    std::string kind;
    std::vector<LayerExperts> layers;
    /// With one cache for all layers.
    HitCurve curve;
    /// What the engine's own cache hit, if it says.
    std::optional<uint64_t> hits;
};

struct Streaming {
    std::optional<Reads> reads;
    /// Nothing if it was not measured.
    std::optional<Storage> storage;
    std::vector<Experts> experts;
};

}  // namespace ptk
