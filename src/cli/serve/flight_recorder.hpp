// Keeps an engine's last steps in memory, and gives up a copy around any that is slow.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/ledger/window.hpp"
#include "trace/model.hpp"

namespace ptk {

class FlightRecorder {
public:
    struct Item {
        /// Only its events count, unless `is_step`.
        std::shared_ptr<const Step> step;
        bool is_step;
        int64_t end_ns;
    };
    struct Capture {
        std::vector<Item> items;
        /// That of the first step that was slow or gave a late token, and the place of the slowest among the steps.
        Window first;
        uint64_t slowest_index = 0;
        int64_t slowest_ns = 0;
        /// The longest wait for a first token, if one was late.
        int64_t first_token_ns = 0;
        /// Nothing that ended before this is saved.
        int64_t from_ns = 0;
    };

    FlightRecorder(int64_t slow_step_ns, int64_t late_token_ns)
        : slow_step_ns_(slow_step_ns), late_token_ns_(late_token_ns) {}

    void add(const Step& step, const Window& window);
    void add_unattributed(const EventSet& events);

    /// The captures that have all that they will get by `now_ns`, which is INT64_MAX at the engine's end.
    std::vector<Capture> take_due(int64_t now_ns);
    /// How many made way for later ones before they were taken, since the last call.
    uint64_t take_dropped() { return std::exchange(dropped_, 0); }
    uint64_t slow_steps() const { return slow_steps_; }

private:
    void keep(Item item);
    Capture& capture_from(int64_t from_ns, const Window& window);
    void look_for_late_tokens(const EventSet& events, const Window& window);
    void close_capture();

    int64_t slow_step_ns_;
    int64_t late_token_ns_;
    uint64_t slow_steps_ = 0;
    uint64_t dropped_ = 0;
    std::deque<Item> items_;
    size_t bytes_ = 0;
    uint64_t steps_ = 0;  ///< in `items_`
    /// While there is one, nothing is forgotten.
    std::optional<Capture> open_;
    std::vector<Capture> due_;
};

}  // namespace ptk
