// Adds up the events of read trackers (core/metrics/reads.hpp) for one lane.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "analysis/ledger/ledger.hpp"
#include "analysis/streaming/prefetches.hpp"

namespace ptk {

/// A tracker's read, or a wait for one, copied out of its step.
struct ReadEvent {
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
    uint32_t site = 0;
    uint32_t process = 0;
    bool in_flight = false;
    uint64_t bytes = 0;
    int64_t item = -1;
};

/// Appends the read trackers' reads and waits that are among `events`.
void collect_reads(const Catalog& catalog, const EventSet& events, std::vector<ReadEvent>& reads);

class ReadAccount {
public:
    /// `reads` are the step's own, and those that ended outside any step since the one before. It reorders them.
    void add(const Catalog& catalog, const Step& step, const Ledger& ledger, std::vector<ReadEvent>& reads);
    std::optional<Reads> report(const Catalog& catalog, Phase phase) const;

private:
    struct Sums {
        std::unordered_map<uint32_t, ReadTotals> by_site;
        int64_t busy_ns = 0;
        int64_t stalled_ns = 0;
        int64_t hidden_ns = 0;
    };

    uint32_t item_group_of(const Catalog& catalog, uint32_t site);

    std::array<Sums, phase_count> sums_;
    int64_t busy_until_ns_ = no_time;
    std::map<std::tuple<std::string, int32_t, std::string>, uint32_t> item_groups_;
    std::unordered_map<uint32_t, uint32_t> item_groups_by_site_;
    std::vector<ItemEvent> items_;
    PrefetchTracker prefetches_;
};

}  // namespace ptk
