// Copies a segment's definitions into a catalog, and maps the segment's ids to the catalog's indices.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/segment/definitions.hpp"
#include "core/segment/records.hpp"
#include "trace/live/decoding/segment_file.hpp"
#include "trace/model.hpp"

namespace ptk {

/// A catalog in which equal sites and counts of different segments are one entry.
class SharedCatalog : public Catalog {
public:
    uint32_t site_index(const Site& site);
    uint32_t count_index(std::string_view name);
    /// The lane of a process's steps that name none, made on first use.
    uint32_t default_lane(uint32_t process);
    /// Each ring has a track, which later threads that reuse the ring share.
    uint32_t add_thread_track(uint32_t process, uint64_t tid);
    void set_thread_track(uint32_t process, uint64_t tid, uint32_t track);
    /// For events that are reported on a thread's behalf. One with no ring gets a track of its own.
    uint32_t thread_track(uint32_t process, uint64_t tid);

private:
    std::unordered_map<std::string, uint32_t> site_indices_;
    std::unordered_map<uint32_t, uint32_t> default_lanes_;
    std::map<std::pair<uint32_t, uint64_t>, uint32_t> thread_tracks_;
};

class SegmentNames {
public:
    SegmentNames(SharedCatalog& catalog, uint32_t process) : catalog_(catalog), process_(process) {}

    /// Reads what has been defined since the last call. Call it after copying records, so that it covers their ids.
    void update(const SegmentFile& file);

    /// These give no_index for an id that is invalid.
    uint32_t site(uint32_t id) {
        const uint32_t index = site_index(id);
        return index < sites_.size() && sites_[index].id == id ? sites_[index].in_catalog : unnamed_site(id);
    }
    uint32_t lane(uint32_t id);
    /// A queue has a track from when work first names it.
    uint32_t queue_track(uint32_t id);
    bool has_queue(uint32_t id) const { return id != 0 && id <= queues_.size(); }
    uint32_t count(uint64_t id) const { return id != 0 && id < counts_.size() ? counts_[id] : no_index; }

    /// What lane() gives for each id so far, or no_index for a default lane that no step has used.
    std::vector<uint32_t> lanes() const;

    const std::vector<std::string>& notes() const { return notes_; }
    /// The reader's own copy of the table, as far as it is well formed.
    std::span<const std::byte> table() const { return table_; }
    bool corrupt() const { return corrupt_; }
    /// Notes and settings past the limit.
    uint64_t dropped() const { return dropped_; }

private:
    struct KnownSite {
        uint32_t id;
        uint32_t in_catalog;
    };

    struct KnownQueue {
        Track described;
        uint32_t track = no_index;
    };

    void add(const Definition& definition);
    bool is_past(size_t defined, size_t most);
    void add_site(const Definition& definition);
    void describe_lane(const Definition& definition);
    uint32_t unnamed_site(uint32_t id);

    SharedCatalog& catalog_;
    uint32_t process_;
    std::vector<std::byte> table_;
    bool corrupt_ = false;
    uint64_t dropped_ = 0;
    std::vector<KnownSite> sites_{{0, no_index}};
    uint32_t default_lane_ = no_index;
    std::vector<uint32_t> lanes_;
    std::vector<uint32_t> counts_;
    std::vector<KnownQueue> queues_;
    std::vector<std::string> notes_;
};

}  // namespace ptk
