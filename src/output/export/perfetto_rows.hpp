// Perfetto pairs each end with the newest open begin on its track, so slices that overlap need tracks of their own.
#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <string>
#include <utility>
#include <vector>

#include "output/export/perfetto_packets.hpp"

namespace ptk::perfetto {

/// A track, and as many more beside it as its slices need.
class Rows {
public:
    /// `first` is the track itself. Further ones go under `parent`. If `nests`, a slice may lie within another.
    Rows(Packets& packets, Uuid first, Uuid parent, std::string name, bool nests);

    /// Adding slices in order of start, outer ones first, takes the fewest tracks. Any order gives the right times.
    void add(int64_t begin_ns, int64_t end_ns, const Content& content);
    /// Ends the slices that are still open.
    void finish();

    Uuid first() const { return rows_.front().track; }

private:
    struct Row {
        Uuid track;
        int64_t reached_ns = INT64_MIN;
        std::vector<int64_t> ends_ns;  ///< of its open slices, the innermost last
    };

    void end_until(Row& row, int64_t until_ns);
    Row& row_for(int64_t begin_ns, int64_t end_ns);

    Packets* packets_;
    Uuid parent_;
    std::string name_;
    bool nests_;
    std::vector<Row> rows_;
    using EndAndRow = std::pair<int64_t, size_t>;
    std::priority_queue<EndAndRow, std::vector<EndAndRow>, std::greater<>> later_rows_;
};

}  // namespace ptk::perfetto
