// The totals of a running process, over all its segments, as a monitoring system wants them.
//
// The runtime's series of a lane get that lane's model and role as labels, and those of requests the attributes that
// OpenTelemetry's GenAI conventions ask for. Of the ranks of a group, only rank 0 has series of tokens and requests.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/metrics/metric_reader.hpp"
#include "trace/live/decoding/segment_file.hpp"
#include "trace/model.hpp"

namespace ptk {

class EngineMetrics {
public:
    explicit EngineMetrics(std::string program) : program_(std::move(program)) {}

    /// The file must outlast this.
    void add_segment(const SegmentFile& file) { segments_.emplace_back().file = &file; }

    /// Reads every value afresh, whatever the rings hold. Null if a segment is corrupt. The set lasts until the next
    /// call, and has the series of each family together.
    const MetricSet* read();

private:
    struct Segment {
        const SegmentFile* file = nullptr;
        size_t table_bytes = 0;
        MetricReader reader;
        /// By the value of their `lane` label.
        std::map<std::string, Lane, std::less<>> lanes;
        /// For each of the reader's series, its place in `merged_`, or no_index.
        std::vector<uint32_t> places;
    };

    bool update(Segment& segment);
    /// False for a series that is left out.
    bool add_lane_labels(const Segment& segment, const Series& series,
                         std::map<std::string, std::string>& labels) const;
    void arrange();

    std::string program_;
    std::deque<Segment> segments_;
    /// Null when it has to be arranged again.
    std::unique_ptr<MetricSet> merged_;
};

}  // namespace ptk
