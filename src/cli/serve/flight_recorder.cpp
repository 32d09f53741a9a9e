#include "cli/serve/flight_recorder.hpp"

#include <algorithm>
#include <utility>

namespace ptk {
namespace {

constexpr int64_t before_ns = 5'000'000'000;
/// A late request is saved from its arrival, as far as this reaches.
constexpr int64_t remembered_ns = 60'000'000'000;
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
           (bytes_ > most_bytes_before || items_.front().end_ns < items_.back().end_ns - remembered_ns)) {
        bytes_ -= bytes_of(*items_.front().step);
        steps_ -= items_.front().is_step;
        items_.pop_front();
    }
}

void FlightRecorder::close_capture() {
    const auto first = std::ranges::find_if(items_, [this](const Item& item) { return item.end_ns >= open_->from_ns; });
    open_->items.assign(first, items_.end());
    const auto left_out =
        static_cast<uint64_t>(std::count_if(items_.begin(), first, [](const Item& item) { return item.is_step; }));
    open_->slowest_index -= std::min(open_->slowest_index, left_out);
    if (due_.size() == most_due) {
        due_.erase(due_.begin());
        ++dropped_;
    }
    due_.push_back(std::move(*open_));
    open_.reset();
}

FlightRecorder::Capture& FlightRecorder::capture_from(int64_t from_ns, const Window& window) {
    if (!open_) open_ = Capture{.first = window, .from_ns = window.end_ns - before_ns};
    open_->from_ns = std::min(open_->from_ns, from_ns);
    return *open_;
}

void FlightRecorder::look_for_late_tokens(const EventSet& events, const Window& window) {
    for (const Mark& mark : events.marks) {
        const int64_t waited_ns = mark.values[2];
        if (mark.kind != MarkKind::request_first_token || waited_ns <= late_token_ns_) continue;
        Capture& capture = capture_from(mark.at_ns - std::min(waited_ns, remembered_ns), window);
        capture.first_token_ns = std::max(capture.first_token_ns, waited_ns);
    }
}

void FlightRecorder::add(const Step& step, const Window& window) {
    if (open_ && window.begin_ns > open_->first.end_ns + after_ns) close_capture();
    if (window.elapsed_ns() > slow_step_ns_) {
        ++slow_steps_;
        Capture& capture = capture_from(window.begin_ns - window.between_ns - before_ns, window);
        if (window.elapsed_ns() > capture.slowest_ns) {
            capture.slowest_ns = window.elapsed_ns();
            capture.slowest_index = steps_;
        }
    }
    look_for_late_tokens(step, window);
    keep({std::make_shared<Step>(step), true, window.end_ns});
}

void FlightRecorder::add_unattributed(const EventSet& events) {
    if (!events.marks.empty()) look_for_late_tokens(events, {events.marks.back().at_ns, events.marks.back().at_ns});
    // They take the time of the step before, since they come sooner than the steps that ran beside them.
    keep({std::make_shared<Step>(Step{events}), false, items_.empty() ? 0 : items_.back().end_ns});
}

std::vector<FlightRecorder::Capture> FlightRecorder::take_due(int64_t now_ns) {
    if (open_ && now_ns > open_->first.end_ns + longest_wait_ns) close_capture();
    return std::exchange(due_, {});
}

}  // namespace ptk
