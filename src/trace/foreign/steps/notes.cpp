#include "trace/foreign/steps/notes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "trace/file.hpp"

namespace ptk::foreign {
namespace {

bool has_kind(const Timeline& timeline, Kind kind) {
    return std::ranges::any_of(timeline.labels, [&](const Label& label) { return label.kind == kind; });
}

/// The number and total time of some device events, for a note.
struct Tally {
    uint64_t count = 0;
    double ms = 0;

    void add(const Span& span) {
        ++count;
        ms += static_cast<double>(span.end_ns - span.begin_ns) / 1e6;
    }
};

void note_work(const Timeline& timeline, const Launches& launches, const Attribution& owners, Summary& summary) {
    if (!launches.any_linked()) {
        summary.notes.emplace_back(
            "The trace has no launch records, so device events belong to the step in which they ran, and waits for "
            "the device cannot be told from host time. Record CPU activity too.");
        return;
    }
    Tally unlinked, between;
    for (size_t i = 0; i < timeline.work.size(); ++i) {
        if (launches.call_of_work[i] == no_index) unlinked.add(timeline.work[i]);
    }
    for (const uint32_t i : owners.work.of(no_index)) {
        if (launches.call_of_work[i] != no_index) between.add(timeline.work[i]);
    }
    if (unlinked.count > 0) {
        summary.losses["unlinked_op"] = unlinked.count;
        summary.notes.push_back(fmt::format(
            "Unlinked: {} of {} device events ({:.3f} ms) have no launch record, as when they were launched before "
            "profiling began. They count toward their device; ahead of a step's first op they are backlog.",
            unlinked.count, timeline.work.size(), unlinked.ms));
    }
    if (launches.ambiguous > 0) {
        summary.notes.push_back(fmt::format(
            "{} of {} device events match launches in several processes, and may be in the wrong step. If the file was "
            "merged from several, report those one by one.",
            launches.ambiguous, timeline.work.size()));
    }
    if (between.count > 0) {
        summary.notes.push_back(fmt::format(
            "{} of {} device events ({:.3f} ms) were launched outside every step mark, and are in no ledger.",
            between.count, timeline.work.size(), between.ms));
    }
    if (std::ranges::any_of(owners.ready_ns, [](int64_t at_ns) { return at_ns != no_time; })) {
        summary.notes.emplace_back(
            "A queue's first op started over 1 ms after its launch. That wait is taken as backlog, behind work that "
            "the trace does not hold.");
    }
}

std::string note_without_device(const Timeline& timeline) {
    if (timeline.losses.contains("unsupported_event")) {
        return "The trace's device events are of a kind that pertoken cannot read, so its ops are those of the CPU.";
    }
    const auto queues_work = [](const Label& label) {
        return label.launches || (label.kind == Kind::node && label.site.line == Line::encode);
    };
    if (std::ranges::any_of(timeline.labels, queues_work)) {
        return "The trace has no device events, though it launches work on a device: all its times are the host's. "
               "Record device activity too.";
    }
    if (has_kind(timeline, Kind::plain) && std::ranges::none_of(timeline.labels, &Label::is_xla_op)) {
        return "The trace has no device events. Spans of no known category are taken as ops on the CPU.";
    }
    return "The trace has no device events, so its ops are those of the CPU.";
}

void note_cuts(const Timeline& timeline, Summary& summary) {
    std::map<std::string, uint64_t> cuts;
    for (const Rank& rank : timeline.ranks) {
        if (rank.cut_at) cuts[rank.path] = *rank.cut_at;
    }
    const bool is_one_file = timeline.ranks.front().path == timeline.ranks.back().path;
    for (const auto& [path, offset] : cuts) {
        ++summary.losses["cut_off"];
        summary.notes.push_back(fmt::format(
            "{} is cut off. The whole events up to byte {} of its text were read; steps may lack later ones.",
            is_one_file ? "The file" : name_without_folders(path), offset));
    }
}

void note_incomplete(const StepChecks& checks, Summary& summary) {
    if (checks.missing_ops != 0) summary.losses[std::string{name_of(Loss::missed_op)}] = checks.missing_ops;
    const auto whole = std::ranges::count(checks.steps, Completeness::whole);
    if (whole == std::ssize(checks.steps)) return;
    summary.notes.push_back(fmt::format("Incomplete, and in no ledger: {} of {} steps, whose work the trace lacks{}.",
                                        std::ssize(checks.steps) - whole, checks.steps.size(),
                                        summary.losses.contains(std::string{name_of(Loss::invalid_timestamp)})
                                            ? " or has at times that cannot be"
                                            : ""));
}

void note_ranks(const Timeline& timeline, const Collectives& collectives, Summary& summary) {
    const auto count = std::ranges::count_if(timeline.ranks, [](const Rank& rank) { return rank.number.has_value(); });
    summary.facts[ranks_fact] = std::to_string(count);
    if (collectives.matched == collectives.kernels) return;
    const uint32_t world_size = std::ranges::max_element(timeline.ranks, {}, &Rank::world_size)->world_size;
    summary.notes.push_back(fmt::format(
        "{} of {} collectives have no counterpart on another of these ranks, so any wait in them is not known.{}",
        collectives.kernels - collectives.matched, collectives.kernels,
        world_size > count ? fmt::format(" The run had {} ranks, and {} were given.", world_size, count) : ""));
}

}  // namespace

Summary summarize(const Timeline& timeline, const StepIndex& index, const Launches& launches, const Attribution& owners,
                  const StepChecks& checks, const Collectives& collectives) {
    Summary summary{.losses = timeline.losses, .notes = timeline.notes, .facts = {{"source", timeline.source}}};
    note_cuts(timeline, summary);
    if (timeline.async_spans > 0) {
        summary.notes.push_back(
            fmt::format("Asynchronous spans are on no thread or queue, and so in no ledger. The trace has {}.",
                        timeline.async_spans));
    }
    if (index.steps().empty()) {
        summary.notes.emplace_back(
            timeline.losses.contains(std::string{name_of(Loss::invalid_timestamp)})
                ? "No span of the trace has usable times. Its \"ts\" and \"dur\" must be microseconds."
                : "The trace has no events with a duration on a thread or a device.");
        return summary;
    }
    if (!index.has_marks()) {
        summary.notes.emplace_back(
            "The trace has no step marks, so all that it launched is one step. Name a mark with --step-on.");
    }
    if (timeline.work.empty()) {
        summary.notes.push_back(note_without_device(timeline));
    } else {
        note_work(timeline, launches, owners, summary);
    }
    note_incomplete(checks, summary);
    if (timeline.is_distributed()) note_ranks(timeline, collectives, summary);
    constexpr size_t onnx_runtime_limit = 1'000'000;
    if (has_kind(timeline, Kind::node) &&
        timeline.calls.size() + timeline.spans.size() + timeline.marks.size() >= onnx_runtime_limit) {
        summary.notes.emplace_back("ONNX Runtime stops recording at a million events, so later runs may be missing.");
    }
    return summary;
}

}  // namespace ptk::foreign
