// Turns a table of definitions and the totals beside it into a MetricSet. The runtime's snapshots and the command's
// readers all go through here, so they agree.
//
// Besides the metrics that the engine registered, the set gets those below. A total appears once it is above zero, or
// once the process declares that it measures it.
//
//   pertoken_counts{count}, pertoken_sync_wait_ns   the per-token counts
//   pertoken_losses{loss}
//   pertoken_lane_info{lane, model, role}           1, or 0 for what a lane was before it was stated again
//   <ReadField::metric>{tracker, kind, source}      each field of a read cell, over all layers
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/metrics/metric_set.hpp"
#include "core/segment/definitions.hpp"
#include "core/segment/totals.hpp"

namespace ptk {

/// The histograms of requests, which the runtime keeps under OpenTelemetry's names.
constexpr bool is_gen_ai_metric(std::string_view name) { return name.starts_with("gen_ai.server."); }

/// Keep one for each segment: only the first update parses and allocates much.
class MetricReader {
public:
    MetricReader() = default;
    /// Gives lane i the label `lane_numbers[i]` in pertoken's own metrics. `lane_numbers` must outlast the calls to
    /// define().
    explicit MetricReader(std::span<const uint32_t> lane_numbers) : lane_numbers_(lane_numbers) {}
    ~MetricReader();

    /// Parses further definitions of the table, which must not be cut in the middle of one. The bytes must be the
    /// caller's own copy, so that they cannot change meanwhile. An invalid definition is skipped, and counted in
    /// malformed().
    void define(std::span<const std::byte> definitions);
    void define(const Definition& definition);

    /// Reads every value afresh. Check failed() on the result.
    MetricSet& update(const SegmentTotals& totals);

    MetricSet& metrics() { return set_; }
    const MetricSet& metrics() const { return set_; }
    uint64_t malformed() const { return malformed_; }

private:
    /// Where a series' value comes from.
    struct Source {
        enum Kind : uint8_t { none, counter, gauge, histogram, loss } kind;
        uint32_t at;
    };
    struct Tracker {
        uint32_t slot;
        size_t first_group;  ///< in read_series_
    };
    struct Pending {
        Decision decision;
        uint64_t pid;
    };

    std::string_view lane_label(uint32_t lane);
    bool define_family(const Definition& definition);
    bool define_series(const Definition& definition);
    bool define_lane(const Definition& definition);
    bool define_tracker(const Definition& definition);
    Series* add_series(const Family* family, std::span<const Label> labels, Source source);
    void add_count(uint32_t id, std::string_view name);
    void add_own_series(const SegmentTotals& totals);
    void update_reads(const ReadTable& table, const Tracker& tracker, const SegmentTotals& totals);

    std::span<const uint32_t> lane_numbers_;
    std::array<char, max_digits> lane_digits_{};
    MetricSet set_;
    Arena arena_;
    Vec<const Family*> families_;
    Vec<Source> sources_;        ///< one for each series
    Vec<Tracker> trackers_;      ///< one for each read table
    Vec<uint32_t> read_series_;  ///< for each kind and source of each tracker, its first series plus one
    Vec<uint32_t> lane_series_;  ///< the series that describe lanes
    Vec<Pending> decisions_;
    size_t histograms_ = 0;
    size_t read_cells_ = 0;
    uint64_t shown_counts_ = 0;
    uint64_t shown_losses_ = 0;
    uint64_t malformed_ = 0;
};

}  // namespace ptk
