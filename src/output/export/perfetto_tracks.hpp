// Where each thing of a catalog is drawn in Perfetto. A track is described when it is first used.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "output/export/perfetto_rows.hpp"
#include "trace/model.hpp"

namespace ptk::perfetto {

class Tracks {
public:
    explicit Tracks(Packets& packets) : packets_(packets) {}

    Rows& steps(const Catalog& catalog, uint32_t lane);
    /// A thread or a device's queue.
    Rows& events(const Catalog& catalog, uint32_t track);
    /// Reads in flight, whichever thread began them.
    Rows& reads(const Catalog& catalog, uint32_t process);
    /// `place` is a slot, or the queue.
    Rows& requests(const Catalog& catalog, uint32_t lane, const std::string& place);
    Uuid counter(const Catalog& catalog, uint32_t lane, uint32_t count);

    void finish();

private:
    struct Group {
        Uuid track;
        int32_t pid;
    };

    const Group& process(const Catalog& catalog, uint32_t index);
    Rows plain_rows(const Catalog& catalog, uint32_t process_index, const std::string& name, bool nests);

    Packets& packets_;
    std::map<uint32_t, Group> processes_;
    std::map<uint32_t, Rows> steps_, events_, reads_;
    std::map<std::pair<uint32_t, std::string>, Rows> requests_;
    std::map<std::pair<uint32_t, uint32_t>, Uuid> counters_;
    /// Perfetto merges processes of one pid, and threads of one tid.
    std::set<uint64_t> pids_, tids_;
};

}  // namespace ptk::perfetto
