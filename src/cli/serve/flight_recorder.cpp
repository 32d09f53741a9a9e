#include "cli/serve/flight_recorder.hpp"

#include <algorithm>
#include <utility>

namespace ptk {
namespace {

constexpr int64_t before_ns = 5'000'000'000;
constexpr int64_t after_ns = 1'000'000'000;
/// An engine that falls idle has no later step to say that the time is up.
constexpr int64_t longest_wait_ns = 5'000'000'000;
constexpr size_t most_bytes_before = size_t{16} << 20;
constexpr size_t most_bytes = 2 * most_bytes_before;
constexpr size_t most_due = 4;

size_t bytes_of(const Step& step) {
    return sizeof step + step.events.size() * sizeof(Event) + step.shapes.size() * sizeof(Shape) +
           step.details.size() * sizeof(EventDetail) + step.marks.size() * sizeof(Mark);
}

}  // namespace

void FlightRecorder::keep(Item item) {
    bytes_ += bytes_of(*item.step);
    steps_ += item.is_step;
    items_.push_back(std::move(item));
    if (open_ && bytes_ > most_bytes) close_capture();
    while (!open_ && items_.size() > 1 &&
           (bytes_ > most_bytes_before || items_.front().end_ns < items_.back().end_ns - before_ns)) {
        bytes_ -= bytes_of(*items_.front().step);
        steps_ -= items_.front().is_step;
        items_.pop_front();
    }
}

void FlightRecorder::close_capture() {
    open_->items.assign(items_.begin(), items_.end());
    if (due_.size() == most_due) {
        due_.erase(due_.begin());
        ++dropped_;
    }
    due_.push_back(std::move(*open_));
    open_.reset();
}

void FlightRecorder::add(const Step& step, const Window& window) {
    if (open_ && window.begin_ns > open_->first.end_ns + after_ns) close_capture();
    if (window.elapsed_ns() > threshold_ns_) {
        ++slow_steps_;
        if (!open_) open_ = Capture{.first = window};
        if (window.elapsed_ns() > open_->slowest_ns) {
            open_->slowest_ns = window.elapsed_ns();
            open_->slowest_index = steps_;
        }
    }
    keep({std::make_shared<Step>(step), true, window.end_ns});
}

void FlightRecorder::add_unattributed(const EventSet& events) {
    // They take the time of the step before, since they come sooner than the steps that ran beside them.
    keep({std::make_shared<Step>(Step{events}), false, items_.empty() ? 0 : items_.back().end_ns});
}

std::vector<FlightRecorder::Capture> FlightRecorder::take_due(int64_t now_ns) {
    if (open_ && now_ns > open_->first.end_ns + longest_wait_ns) close_capture();
    return std::exchange(due_, {});
}

}  // namespace ptk
