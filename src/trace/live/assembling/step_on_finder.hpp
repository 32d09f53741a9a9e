// Finds the steps that --step-on asks for, among events that belong to none.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "trace/model.hpp"

namespace ptk {

/// An event's sort key: its launch time, and then its start, which orders ops that were launched together.
using LaunchOrder = std::pair<int64_t, int64_t>;
LaunchOrder launch_order(const Catalog& catalog, const EventSet& set, const Event& event);

/// The sort key of something that a thread did at this time.
inline LaunchOrder thread_order(int64_t at_ns) { return {at_ns, INT64_MAX}; }

/// The thread that an event ran on or was launched by, or no_index.
uint32_t thread_of(const Catalog& catalog, const EventSet& set, const Event& event);

struct FoundStep {
    LaunchOrder from;
    LaunchOrder until;  ///< exclusive. It is `unending` until the next mark ends the step
    uint32_t thread;    ///< no_index where the steps of all threads are one series
    int64_t end_ns;

    static constexpr LaunchOrder unending{INT64_MAX, INT64_MAX};
};

/// A range on a thread is a step, unless it is inside another. An op, or an instant, begins a step that lasts until
/// the next. Names that equal the text go before those that contain it, and then ranges before ops.
class StepOnFinder {
public:
    explicit StepOnFinder(std::string text) : text_(std::move(text)) {}

    /// In the order in which they begin.
    std::vector<FoundStep> find(const Catalog& catalog, const EventSet& set);
    bool has_matched() const { return best_rank_ != 0; }
    const std::string& text() const { return text_; }

private:
    int rank_of(const Catalog& catalog, const Event& event);

    std::string text_;
    std::vector<uint8_t> site_ranks_;
    int best_rank_ = 0;
};

/// The index of the step that something at `order` belongs to: its thread's, else the only one open then. It is
/// `steps.size()` for none.
size_t step_at(const std::vector<FoundStep>& steps, LaunchOrder order, uint32_t thread);

}  // namespace ptk
