// Gives the rows and labels of a timeline their entries in a Catalog, in the order in which they are first used.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/foreign/timeline/timeline.hpp"
#include "trace/limits.hpp"

namespace ptk::foreign {

class CatalogBuilder {
public:
    explicit CatalogBuilder(const Timeline& timeline);

    const Catalog& catalog() const { return catalog_; }

    /// Lanes must be first asked for in the order of their numbers. `row` is that of one of the lane's steps.
    void add_lane(uint32_t lane, uint32_t row, Role role);
    /// A queue is put in the process of `owner_row`.
    uint32_t track(uint32_t row, uint32_t owner_row);
    /// The site of a label on `line`. A kernel's is also named after the op that launched it, if there is one.
    uint32_t site(uint32_t label, Line line, uint32_t op_label = no_index);
    uint32_t wait_site(uint32_t for_rank);

private:
    uint32_t process(uint32_t row);
    std::string device_name(const Row& row) const;

    const Timeline& timeline_;
    Catalog catalog_;
    Process blank_process_;
    NameTally names_;
    std::map<Row, uint32_t> processes_;
    std::map<uint32_t, uint32_t> wait_sites_;
    uint32_t world_size_ = 0;  ///< 0 unless the timeline has several ranks
    std::map<std::string, std::set<Row>> processes_of_device_;
    std::vector<uint32_t> tracks_;  ///< by row
    std::array<std::unordered_map<uint64_t, uint32_t>, line_count> sites_;
};

}  // namespace ptk::foreign
