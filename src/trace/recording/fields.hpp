// The stored layout of the model's structures. `io` is an Encoder or a Decoder. Lines, counts, phases and roles are
// read as the file numbers them, and may be ones that this release does not have.
#pragma once

#include "trace/model.hpp"
#include "trace/recording/format.hpp"
#include "trace/recording/metrics_coding.hpp"

namespace ptk {

void fields(auto& io, Process& process) {
    io(process.pid, process.program, process.measured_lines, process.measured_counts);
}

void fields(auto& io, Lane& lane) {
    io.choice(lane.role, recording::max_choices);
    io(lane.process, lane.model, lane.group, lane.rank, lane.settings);
}

void fields(auto& io, Track& track) { io(track.process, track.device, track.name, track.tid); }

void fields(auto& io, Site& site) {
    io.choice(site.line, recording::max_choices);
    io(site.name, site.tensor, site.weight, site.type, site.layer);
}

void fields(auto& io, Shape& shape) {
    io(shape.extent[0], shape.extent[1], shape.extent[2], shape.extent[3], shape.bytes, shape.flops);
}

void fields(auto& io, CountValue& count) { io(count.count, count.value); }

void fields(auto& io, Summary& summary) { io(summary.losses, summary.notes, summary.facts, summary.metrics); }

/// All but its times and events.
void fields(auto& io, Step& step) {
    io.choice(step.phase, recording::max_choices);
    io(step.lane, step.sampled_out, step.incomplete, step.input_tokens, step.output_tokens, step.counts);
}

}  // namespace ptk
