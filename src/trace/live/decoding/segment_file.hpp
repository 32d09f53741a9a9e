// Another process's shared segment, opened as untrusted input: every offset and size is checked here.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/platform/ticks.hpp"
#include "core/segment/layout.hpp"
#include "core/segment/ring.hpp"
#include "core/segment/totals.hpp"
#include "trace/file.hpp"
#include "trace/live/decoding/guarded_mapping.hpp"

namespace ptk {

struct RingView {
    const RingHeader* header = nullptr;
    uint64_t capacity = 0;
    uint64_t offset = 0;
};

/// Whether a page among the records [from, to) was never written, as in a hole of a sparse file. It reads little.
bool has_blank_records(const RingView& ring, uint64_t from, uint64_t to);

class SegmentFile {
public:
    /// Throws an Error that names the file and why it cannot be read.
    explicit SegmentFile(const std::string& path);

    const std::string& path() const { return file_.path(); }
    int descriptor() const { return file_.descriptor(); }
    /// The writer may change any of it at any time: load a field once, and check it.
    const SegmentHeader& header() const {
        return *reinterpret_cast<const SegmentHeader*>(mappings_[0]->bytes().data());
    }
    /// All that the writer has used. It stays readable when a later call returns more.
    std::span<const std::byte> bytes() const;
    /// False if the totals make no sense.
    bool locate(SegmentTotals& totals) const;
    /// Whether one is a copy of the other.
    bool is_same_as(const SegmentFile& other) const;
    ClockSource clock() const { return clock_; }
    std::string program() const;

    /// Whether the writer still has it mapped.
    bool alive() const;
    /// Whether part of it has turned out to be missing.
    bool truncated() const;

    /// The published part of the table, which must be copied before it is parsed.
    std::span<const std::byte> table() const;
    size_t thread_count() const;
    /// An empty view if the thread has no ring, or a malformed one.
    RingView ring(size_t thread) const;

    /// `count` items at `offset`, or null if they are misaligned or out of bounds.
    template <class T>
    const T* at(uint64_t offset, uint64_t count = 1) const {
        const std::span<const std::byte> all = bytes();
        if (offset % alignof(T) != 0 || offset > all.size() || count > (all.size() - offset) / sizeof(T))
            return nullptr;
        return reinterpret_cast<const T*>(all.data() + offset);
    }

private:
    void map_what_is_used() const;

    File file_;
    uint64_t size_ = 0;
    /// Ever longer views of the file, which is mostly holes: mapping all of each would use up a limited address space.
    mutable std::vector<std::unique_ptr<GuardedMapping>> mappings_;
    ClockSource clock_{};
};

}  // namespace ptk
