// Holds device work against the host's clock: none can begin before its launch, or end after a wait for it returned.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "trace/model.hpp"

namespace ptk {

/// Where a device's clock is out of step, its work is moved as little as makes it fit. Work that no move can fit is
/// dropped and counted, and its step is passed on as incomplete.
class LaunchCheck final : public Sink {
public:
    /// A step stays complete if no more than `allowed_share` of its work was dropped.
    explicit LaunchCheck(Sink& next, double allowed_share = 0) : next_(next), allowed_share_(allowed_share) {}

    void on_step(const Catalog& catalog, const Step& step) override;
    void on_unattributed(const Catalog& catalog, const EventSet& events) override;
    void on_summary(const Catalog& catalog, const Summary& summary) override;

    uint64_t dropped() const { return dropped_; }
    /// What the user must know of all this.
    std::vector<std::string> notes() const;

private:
    struct Op {
        uint32_t device;
        uint32_t wait;  ///< the first in `waits_` that began after it was submitted
        uint32_t event;
        int64_t least_shift_ns = INT64_MIN;
        int64_t most_shift_ns = INT64_MAX;
    };
    struct Queue {
        uint32_t device = no_index;
        /// Of its latest work, as recorded; and how far that was moved.
        int64_t end_ns = no_time;
        int64_t shift_ns = 0;
    };
    struct Wait {
        int64_t begin_ns;
        int64_t end_ns;
    };
    struct Change {
        uint32_t event;
        std::optional<int64_t> shift_ns;  ///< none drops it
    };

    void gather(const Catalog& catalog, const EventSet& events);
    /// Fills `changes_`.
    void check(const Catalog& catalog, const EventSet& events);
    void check_batch(const EventSet& events, std::span<Op> ops);
    /// Returns how many were dropped.
    size_t apply(EventSet& events);

    Sink& next_;
    double allowed_share_;
    std::optional<int64_t> step_begin_ns_;  ///< nothing for work of no step
    std::vector<Queue> queues_;             ///< by track
    std::map<std::string, uint32_t> devices_;
    std::vector<bool> is_device_wait_;  ///< by site
    std::vector<Wait> waits_;
    std::vector<Op> ops_;
    std::vector<Change> changes_;
    uint64_t dropped_ = 0;
    uint64_t spoiled_steps_ = 0;
    int64_t largest_shift_ns_ = 0;
};

}  // namespace ptk
