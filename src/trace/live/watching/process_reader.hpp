// Reads all the segments of one process, as one series of steps.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "trace/launch_check.hpp"
#include "trace/live/assembling/assembler.hpp"
#include "trace/live/assembling/inferred_steps.hpp"
#include "trace/live/decoding/ring_decoder.hpp"
#include "trace/live/decoding/segment_file.hpp"
#include "trace/live/decoding/segment_names.hpp"
#include "trace/live/decoding/tick_clock.hpp"
#include "trace/live/system/cpu_watch.hpp"
#include "trace/live/watching/step_parts.hpp"

namespace ptk {

struct LiveOptions {
    AssemblyOptions assembly;
    /// The engine may have run for long before this reader came, and what it overwrote by then is no loss.
    bool joined_late = false;
    /// Gives steps to processes that mark none.
    std::optional<StepInference> step_inference;
    /// Without it, the parts of a step that other processes record are not joined to it.
    std::shared_ptr<PartBoard> parts;
};

class ProcessReader {
public:
    struct Segment {
        std::unique_ptr<SegmentFile> file;
        SegmentNames names;
        std::vector<std::unique_ptr<RingDecoder>> rings;  ///< by thread; null until it has one
        uint64_t unrecorded = 0;
        /// What forget_past() found.
        std::optional<Metrics> past_metrics;
        std::vector<uint64_t> past_counts;  ///< by id
        Losses past_losses{};
        std::map<uintptr_t, uintptr_t> ring_begins;  ///< by their ends
        bool has_overlapping_rings = false;
    };

    ProcessReader(std::unique_ptr<SegmentFile> first, SharedCatalog& catalog, TickClocks& clocks, Sink& sink,
                  const LiveOptions& options);

    void add_segment(std::unique_ptr<SegmentFile> file);

    /// Before the first poll: leaves out all that has happened so far, of events, totals and losses alike.
    void forget_past();
    /// Whether device work that was launched before `at_ns` has yet to be reported.
    bool owes_work(int64_t at_ns) { return assembler_.launches().reported_ns() < at_ns; }

    /// Reads what is new, and hands the sink the steps that are final. Returns the largest share of any ring that
    /// had been written since the last call.
    double poll();
    /// Reads for the last time, and hands the sink every step.
    void finish();

    bool alive() const;
    bool has_open_step() const { return assembler_.has_open_step(); }
    const Step* running_prompt() const { return assembler_.running_prompt(); }
    /// Its index in the catalog.
    uint32_t process() const { return process_; }
    const std::deque<Segment>& segments() const { return segments_; }

    /// After finish(): closes its files, so that their memory can be freed.
    void release_segments() { segments_.clear(); }

    /// What was lost in reading, apart from what the engine counted.
    Losses losses() const;
    /// Adds this process's losses, notes and metrics.
    void summarize(Summary& summary) const;

private:
    double read(bool to_the_end);
    void hand_in_parts();
    std::vector<CountValue> count_totals() const;
    double copy_rings(uint32_t number);
    void decode_in_time_order(int64_t limit_ns);

    SharedCatalog& catalog_;
    TickClocks& clocks_;
    bool joined_late_;
    uint32_t process_;
    HoldTimes hold_times_;
    StepJoiner joiner_;
    CpuWatch cpus_;
    LaunchCheck launch_check_;
    InferredSteps inferred_;
    Assembler assembler_;
    std::deque<Segment> segments_;
    int64_t read_until_ns_ = no_time;
};

/// Adds a note, unless the summary has it.
void add_note(Summary& summary, std::string note);

}  // namespace ptk
