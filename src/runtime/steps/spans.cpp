#include <pertoken/pertoken.h>

#include <array>
#include <pertoken/api/base.hpp>

#include "runtime/devices/device_api.hpp"
#include "runtime/process/abi_structs.hpp"
#include "runtime/process/clock.hpp"
#include "runtime/segment/table.hpp"
#include "runtime/segment/threads.hpp"
#include "runtime/steps/op_work.hpp"
#include "runtime/steps/reported_waits.hpp"
#include "runtime/steps/steps.hpp"

using namespace ptk;
using namespace ptk::runtime;

static_assert(PERTOKEN_LINE_SYNC == index_of(Line::sync) && PERTOKEN_LINE_HOST == index_of(Line::host));

namespace {

bool is_sync(uint32_t site) { return site_line(site) == Line::sync; }

/// Under PERTOKEN_EVERY, the steps in between carry no ops.
bool is_skipped(uint32_t site) {
    return settings.every != 1 && site_line(site) == Line::op && !times_ops(thread_local_state.self);
}

void count_wait(Ticks begin, Ticks end) {
    const uint64_t step = pertoken_step_current().id;
    const uint64_t owner = step != 0 ? step : ~uint64_t{thread_local_state.self->index};
    const NewWaiting added = add_reported_wait(owner, begin, elapsed_ns(begin, end));
    if (settings.step_on && step == 0) [[unlikely]] {
        const Origin origin{.tid = pertoken_private_origin().tid, .at = begin};
        pertoken_private_count_for(&origin, PERTOKEN_COUNT_SYNC_WAITS, added.waits);
        return pertoken_private_count_for(&origin, PERTOKEN_COUNT_SYNC_WAIT_NS, added.ns);
    }
    pertoken::detail::slot_add(PERTOKEN_COUNT_SYNC_WAITS, added.waits);
    pertoken::detail::slot_add(PERTOKEN_COUNT_SYNC_WAIT_NS, added.ns);
}

/// Every case of ending the span `from` and beginning the span `to`, either of which may be 0. The counts are kept
/// even by a thread that has no ring.
[[gnu::noinline]] pertoken_span switch_span(uint32_t from, uint32_t to) {
    if (!PERTOKEN_ON() || is_skipped(to)) to = 0;
    if (from == 0 && to == 0) return {};
    Thread* recorder = recording_thread();
    Thread* self = thread_local_state.self;
    if (self == nullptr) return {};
    const Ticks time = now();
    if (recorder != nullptr) {
        const uint64_t tag = from == 0 ? make_tag(RecordType::span_begin, to)
                             : to == 0 ? make_tag(RecordType::span_end, from)
                                       : make_tag(RecordType::span_lap, to, site_index(from));
        recorder->ring.write(tag, raw(time));
    }
    if (is_sync(from) && self->sync_depth != 0 && --self->sync_depth == 0) count_wait(self->sync_begin, time);
    if (is_sync(to) && self->sync_depth++ == 0) self->sync_begin = time;
    return {to};
}

/// The calling thread, if all that is left to do is to read the CPU's counter and write a record.
Thread* plain_recorder() {
    return clock_source == ClockSource::cpu_counter ? load_relaxed(thread_local_state.recording) : nullptr;
}

bool is_plain(uint32_t site) {
    return site != 0 && !is_sync(site) && (site_line(site) != Line::op || settings.every == 1);
}

}  // namespace

pertoken_site pertoken_private_site_register(const SiteFields* site) {
    const std::array<int64_t, 2> numbers{static_cast<int64_t>(site->line), site->layer < 0 ? -1 : site->layer};
    const std::array texts{site->name, site->tensor, site->weight, site->type};
    const RegistryLock lock;
    if (!lock) return {make_site_id(site->line, 0)};
    return {make_site_id(site->line, intern(lock, {DefinitionType::site, numbers, texts}, max_sites))};
}

pertoken_site pertoken_site_register(pertoken_line line, const char* name, int32_t layer) {
    if (static_cast<uint32_t>(line) >= line_count || line == PERTOKEN_LINE_GAP) {
        lose(Loss::invalid_argument);
        return {};
    }
    const SiteFields site{.line = static_cast<Line>(line), .name = text_or_empty(name), .layer = layer};
    return pertoken_private_site_register(&site);
}

pertoken_span pertoken_span_begin(pertoken_site site) {
    if (!PERTOKEN_ON()) return {};
    Thread* thread = plain_recorder();
    if (thread == nullptr || !is_plain(site.id)) [[unlikely]] {
        return switch_span(0, site.id);
    }
    thread->ring.write(make_tag(RecordType::span_begin, site.id), raw(read_cpu_counter()));
    return {site.id};
}

void pertoken_span_end(pertoken_span span) {
    Thread* thread = plain_recorder();
    if (thread == nullptr || span.id == 0 || is_sync(span.id)) [[unlikely]] {
        switch_span(span.id, 0);
        return;
    }
    thread->ring.write(make_tag(RecordType::span_end, span.id), raw(read_cpu_counter()));
}

pertoken_span pertoken_span_lap(pertoken_span span, pertoken_site next) {
    Thread* thread = plain_recorder();
    if (thread == nullptr || !PERTOKEN_ON() || span.id == 0 || is_sync(span.id) || !is_plain(next.id)) [[unlikely]] {
        return switch_span(span.id, next.id);
    }
    thread->ring.write(make_tag(RecordType::span_lap, next.id, site_index(span.id)), raw(read_cpu_counter()));
    return {next.id};
}

void pertoken_span_since(pertoken_site site, pertoken_ticks start, pertoken_step step) {
    pertoken_op_since(site, start, nullptr, step);
}

void pertoken_op_since(pertoken_site site, pertoken_ticks start, const pertoken_op_work* work, pertoken_step step) {
    if (!PERTOKEN_ON() || site.id == 0) return;
    Interval interval{.site = site, .step = step, .begin = Ticks{start.value}, .end = now()};
    if (pertoken_op_work given{}; work != nullptr) {
        if (!read_sized(work, given)) lose(Loss::invalid_argument);
        interval.bytes = checked_work(given.bytes);
        interval.flops = checked_work(given.flops);
    }
    if (start.value == 0 || ticks_between(interval.begin, interval.end) < 0) {
        lose(Loss::invalid_timestamp);
        return;
    }
    if (step.id == 0 && is_skipped(site.id)) return;
    pertoken_private_record_interval(&interval);
    const Thread* self = thread_local_state.self;
    if (!is_sync(site.id) || self == nullptr || self->sync_depth != 0) return;
    // The counts go to the same step as the span.
    const pertoken_step before = step.id != 0 ? pertoken_step_join(step) : pertoken_step{};
    count_wait(interval.begin, interval.end);
    if (step.id != 0) pertoken_step_join(before);
}
