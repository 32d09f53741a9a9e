#include "trace/live/watching/process_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <queue>

#include "core/metrics/metric_reader.hpp"
#include "core/metrics/metric_set.hpp"
#include "core/segment/totals.hpp"
#include "trace/live/system/processes.hpp"

namespace ptk {
namespace {

constexpr size_t max_segments = 256;
/// How far ahead of the reader's clock a core's counter may be.
constexpr int64_t clock_slack_ns = 100'000'000;

/// False if some of them make no sense. Lanes are labelled as the catalog numbers them.
bool add_metrics(const ProcessReader::Segment& segment, Metrics& metrics) {
    SegmentTotals totals;
    if (!segment.file->locate(totals)) return false;
    const std::vector<uint32_t> lanes = segment.names.lanes();
    MetricReader reader{lanes};
    reader.define(segment.names.table());
    const MetricSet& now = reader.update(totals);
    if (segment.past_metrics) {
        MetricSet change;
        change.add(now);
        change.subtract(segment.past_metrics->set());
        metrics.add(change);
    } else {
        metrics.add(now);
    }
    return reader.malformed() == 0 && !totals.has_overlapping_blocks();
}

void add_note_or_fact(Summary& summary, const std::string& note) {
    const size_t equals = note.rfind('=');
    if (!note.starts_with(fact_note_prefix) || equals == std::string::npos) return add_note(summary, note);
    summary.facts[note.substr(0, equals).substr(fact_note_prefix.size())] = note.substr(equals + 1);
}

}  // namespace

ProcessReader::ProcessReader(std::unique_ptr<SegmentFile> first, SharedCatalog& catalog, TickClocks& clocks, Sink& sink,
                             const LiveOptions& options)
    : catalog_(catalog),
      clocks_(clocks),
      joined_late_(options.joined_late),
      process_(static_cast<uint32_t>(catalog.processes.size())),
      hold_times_(options.assembly.hold_times),
      joiner_(catalog, options.parts, sink, [this] { hand_in_parts(); }),
      cpus_(pid_of_owner(first->descriptor(), static_cast<pid_t>(first->header().pid)), joiner_),
      launch_check_(cpus_),
      inferred_(catalog, process_, launch_check_, options.step_inference),
      assembler_(catalog, inferred_, options.assembly) {
    catalog.processes.push_back({.pid = first->header().pid, .program = first->program()});
    if (catalog.unix_offset_ns == no_time) catalog.unix_offset_ns = unix_ns() - monotonic_ns();
    if (joined_late_) assembler_.begin_reading_at(monotonic_ns());
    add_segment(std::move(first));
}

void ProcessReader::add_segment(std::unique_ptr<SegmentFile> file) {
    if (std::ranges::any_of(segments_, [&](const Segment& each) { return each.file->is_same_as(*file); })) return;
    if (segments_.size() == max_segments) return assembler_.lose(Loss::corrupt_input);
    segments_.push_back({std::move(file), SegmentNames{catalog_, process_}});
}

bool ProcessReader::alive() const {
    return std::any_of(segments_.begin(), segments_.end(), [](const Segment& each) { return each.file->alive(); });
}

double ProcessReader::copy_rings(uint32_t number) {
    Segment& segment = segments_[number];
    const SegmentFile& file = *segment.file;
    segment.rings.resize(std::max(segment.rings.size(), file.thread_count()));
    double fullest = 0;
    for (size_t thread = 0; thread < segment.rings.size(); ++thread) {
        std::unique_ptr<RingDecoder>& ring = segment.rings[thread];
        if (ring == nullptr) {
            const RingView view = file.ring(thread);
            if (view.header == nullptr) continue;
            // Rings that lie on each other would be copied once for each thread.
            const uint64_t begin = view.offset;
            const uint64_t end = begin + sizeof(RingHeader) + view.capacity * sizeof(Record);
            if (const auto next = segment.ring_begins.upper_bound(begin);
                next != segment.ring_begins.end() && next->second < end) {
                segment.has_overlapping_rings = true;
                continue;
            }
            segment.ring_begins[end] = begin;
            const SegmentContext context{number,    catalog_, process_, segment.names, clocks_.of(file.clock()),
                                         assembler_};
            ring = std::make_unique<RingDecoder>(context, view, load_relaxed(file.header().threads[thread].tid),
                                                 joined_late_ && read_until_ns_ == no_time);
        }
        fullest = std::max(fullest, ring->copy());
    }
    segment.names.update(file);
    clocks_.of(file.clock()).refresh();
    return fullest;
}

void ProcessReader::forget_past() {
    for (uint32_t number = 0; number < segments_.size(); ++number) {
        Segment& segment = segments_[number];
        copy_rings(number);
        for (const auto& ring : segment.rings) {
            if (ring != nullptr) ring->skip();
        }
        for (size_t i = 0; i < loss_count; ++i) segment.past_losses[i] = load_relaxed(segment.file->header().losses[i]);
        segment.unrecorded = segment.past_losses[index_of(Loss::segment_full)];
        Metrics past;
        add_metrics(segment, past);
        segment.past_metrics = past;
        SegmentTotals totals;
        if (!segment.file->locate(totals)) continue;
        for (uint32_t id = 0; id < max_counts; ++id) segment.past_counts.push_back(totals.counter(id));
    }
    read_until_ns_ = monotonic_ns();
    assembler_.begin_reading_at(read_until_ns_);
}

void ProcessReader::decode_in_time_order(int64_t limit_ns) {
    using Next = std::pair<int64_t, RingDecoder*>;
    std::priority_queue<Next, std::vector<Next>, std::greater<>> waiting;
    for (Segment& segment : segments_) {
        for (const auto& ring : segment.rings) {
            if (ring != nullptr) waiting.emplace(no_time, ring.get());
        }
    }
    const int64_t latest_ns = monotonic_ns() + clock_slack_ns;
    while (!waiting.empty() && waiting.top().first <= limit_ns) {
        RingDecoder* ring = waiting.top().second;
        waiting.pop();
        const int64_t until_ns = waiting.empty() ? limit_ns : std::min(limit_ns, waiting.top().first);
        if (const int64_t next_ns = ring->decode(until_ns, latest_ns); next_ns != no_time)
            waiting.emplace(next_ns, ring);
    }
}

double ProcessReader::read(bool to_the_end) {
    // Every ring is copied after this instant, so up to it the order across threads is known.
    const int64_t now_ns = monotonic_ns();
    double fullest = 0;
    for (uint32_t number = 0; number < segments_.size(); ++number) fullest = std::max(fullest, copy_rings(number));
    decode_in_time_order(to_the_end ? INT64_MAX : now_ns);
    for (Segment& segment : segments_) {
        const uint64_t unrecorded = load_relaxed(segment.file->header().losses[index_of(Loss::segment_full)]);
        if (unrecorded != segment.unrecorded) assembler_.mark_incomplete(read_until_ns_, INT64_MAX);
        segment.unrecorded = unrecorded;
    }
    read_until_ns_ = now_ns;
    if (assembler_.has_steps()) inferred_.use_own_steps();
    inferred_.add(assembler_.take_outside_steps());
    return fullest;
}

double ProcessReader::poll() {
    const double fullest = read(false);
    cpus_.sample(read_until_ns_, assembler_.busy_ns(read_until_ns_));
    assembler_.deliver(read_until_ns_);
    const int64_t reported_ns = assembler_.launches().reported_ns();
    const int64_t settled_ns =
        std::min(read_until_ns_ - hold_times_.least_ns, std::max(reported_ns, read_until_ns_ - hold_times_.most_ns));
    if (reported_ns < settled_ns) inferred_.add({.losses = {{reported_ns, settled_ns}}});
    inferred_.advance(settled_ns);
    joiner_.deliver(read_until_ns_);
    return fullest;
}

void ProcessReader::hand_in_parts() {
    read(false);
    const bool has_parts = std::ranges::any_of(catalog_.lanes, [this](const Lane& lane) {
        return lane.process == process_ && lane.settings.contains("part_of");
    });
    if (has_parts) assembler_.deliver(read_until_ns_ + hold_times_.most_ns + 1);
}

void ProcessReader::finish() {
    read(true);
    cpus_.finish();
    int64_t last_ns = no_time;
    for (const Segment& segment : segments_) {
        for (const auto& ring : segment.rings) {
            if (ring != nullptr) last_ns = std::max(last_ns, ring->last_ns());
        }
    }
    assembler_.finish(last_ns);
    inferred_.finish(count_totals(), assembler_.launches().reported_ns());
    joiner_.finish();
}

std::vector<CountValue> ProcessReader::count_totals() const {
    std::vector<CountValue> counts;
    for (const Segment& segment : segments_) {
        SegmentTotals totals;
        if (!segment.file->locate(totals)) continue;
        for (uint32_t id = 1; segment.names.count(id) != no_index; ++id) {
            const uint64_t past = id < segment.past_counts.size() ? segment.past_counts[id] : 0;
            raise_count(counts, {segment.names.count(id), totals.counter(id) - past});
        }
    }
    return counts;
}

Losses ProcessReader::losses() const {
    Losses losses = assembler_.losses();
    losses[index_of(Loss::invalid_timestamp)] += launch_check_.dropped();
    losses[index_of(Loss::late_event)] += joiner_.unclaimed();
    return losses;
}

void ProcessReader::summarize(Summary& summary) const {
    Losses losses = this->losses();
    for (const Segment& segment : segments_) {
        for (size_t i = 0; i < loss_count; ++i) {
            losses[i] += load_relaxed(segment.file->header().losses[i]) - segment.past_losses[i];
        }
        const bool has_sound_metrics = add_metrics(segment, summary.metrics);
        losses[index_of(Loss::corrupt_input)] +=
            !has_sound_metrics || segment.has_overlapping_rings || segment.names.corrupt() || segment.file->truncated();
        losses[index_of(Loss::table_full)] += segment.names.dropped();
        for (const std::string& note : segment.names.notes()) add_note_or_fact(summary, note);
    }
    for (size_t i = 0; i < loss_count; ++i) summary.losses[std::string{loss_names[i]}] += losses[i];
    if (losses[index_of(Loss::segment_full)] != 0) {
        add_note(summary, fmt::format("{} ran out of room for its telemetry. Make room in shared memory (Docker's "
                                      "/dev/shm has 64 MB), or set PERTOKEN_DIR to another folder on tmpfs.",
                                      catalog_.processes[process_].program));
    }
    cpus_.add_facts(summary);
    for (const std::string& note : launch_check_.notes()) add_note(summary, note);
    for (const std::string& note : inferred_.notes()) add_note(summary, note);
    if (assembler_.unreported_steps() != 0) {
        add_note(summary, fmt::format("Some device work of {} was never reported, so the steps that may have launched "
                                      "it are not in the ledger.",
                                      catalog_.processes[process_].program));
    }
    if (const uint64_t steps = assembler_.unfinished_steps(); steps != 0) {
        add_note(summary, fmt::format("{} of {} never ended, and {} left out.", steps == 1 ? "A step" : "Some steps",
                                      catalog_.processes[process_].program, steps == 1 ? "is" : "are"));
    }
}

void add_note(Summary& summary, std::string note) {
    if (std::find(summary.notes.begin(), summary.notes.end(), note) == summary.notes.end()) {
        summary.notes.push_back(std::move(note));
    }
}

}  // namespace ptk
