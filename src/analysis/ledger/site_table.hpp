// Totals by site, and their grouping into the rows of an op table.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/ledger/ledger.hpp"
#include "trace/model.hpp"

namespace ptk {

struct Totals {
    uint64_t count = 0;
    /// Its part of the ledger, so that the rows of a line sum to that line.
    int64_t total_ns = 0;
    /// From begin to end, whatever else ran meanwhile.
    int64_t run_ns = 0;
    uint64_t bytes = 0;
    uint64_t flops = 0;
    /// Of `total_ns`, what its workers spent at barriers.
    int64_t barrier_ns = 0;

    Totals& operator+=(const Totals& other);
};

struct SiteTotals : Totals {
    uint32_t site = 0;
    uint32_t track = 0;
};

class SiteTable {
public:
    void add(const Step& step, const Ledger& ledger);
    /// One for each site and track.
    const std::vector<SiteTotals>& rows() const { return rows_; }

private:
    std::vector<SiteTotals> rows_;
    std::unordered_map<uint64_t, uint32_t> indices_;
    /// The row of each event of the last step. The next step mostly repeats it, and then needs no look-ups.
    std::vector<uint32_t> last_rows_;
};

enum class Grouping : uint8_t { op, weight, layer, tensor };

struct Row : Totals {
    std::string name;
    std::string device;
    Line line = Line::op;
};

/// The ops, largest first. By weight, the layers' copies of a weight are one row, and ops with none go by their name.
std::vector<Row> group_ops(const Catalog& catalog, const std::vector<SiteTotals>& sites, Grouping grouping);

/// Everything but the ops, by line and name, largest first.
std::vector<Row> group_spans(const Catalog& catalog, const std::vector<SiteTotals>& sites);

/// "cpu" for a thread.
std::string device_of(const Track& track);

}  // namespace ptk
