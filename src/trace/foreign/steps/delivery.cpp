#include "trace/foreign/steps/delivery.hpp"

#include <algorithm>
#include <utility>

#include "trace/foreign/checks/streams.hpp"
#include "trace/foreign/dialects/counts.hpp"
#include "trace/foreign/steps/attribution.hpp"
#include "trace/foreign/steps/catalog_builder.hpp"
#include "trace/foreign/steps/notes.hpp"
#include "trace/launch_check.hpp"

namespace ptk::foreign {
namespace {

using Indices = std::span<const uint32_t>;

/// Indices into a timeline's three lists of spans.
struct Members {
    Indices work, calls, spans;
};

/// Removes from the front of `indices` those whose spans begin before `until_ns`, and returns them.
Indices take_before(Indices& indices, const Spans& spans, int64_t until_ns) {
    const auto end = std::ranges::find_if(indices, [&](uint32_t i) { return spans[i].begin_ns >= until_ns; });
    const Indices taken{indices.begin(), end};
    indices = indices.subspan(taken.size());
    return taken;
}

class Delivery {
public:
    Delivery(Timeline& timeline, const std::string& step_on, Sink& sink)
        : timeline_(timeline),
          index_(timeline, step_on),
          launches_(link_launches(timeline)),
          is_mistimed_(check_streams(timeline, launches_)),
          collectives_(match_collectives(timeline, is_mistimed_)),
          owners_(attribute(timeline, index_, launches_)),
          builder_(timeline),
          unowned_(members_of(no_index)),
          guard_(sink),
          sink_(guard_, index_.has_marks() ? 0 : most_flawed_share) {}

    void run(const std::function<void(double)>& on_share) {
        const auto& steps = index_.steps();
        const StepChecks checks = check_steps(timeline_, index_, launches_, owners_, is_mistimed_);
        const Summary summary = summarize(timeline_, index_, launches_, owners_, checks, collectives_);
        has_drafts_ = std::ranges::count(steps, Role::draft, &IndexedStep::role) != 0;
        EventSet after;
        for (uint32_t i = 0; i < steps.size(); ++i) {
            const Members members = members_of(i);
            const int64_t begin_ns = steps[i].span.begin_ns;
            builder_.add_lane(steps[i].lane, steps[i].span.row, steps[i].role);
            fill_unowned(begin_ns, members.work.empty() ? begin_ns : timeline_.work[members.work[0]].begin_ns);
            if (!step_.empty()) sink_.on_unattributed(builder_.catalog(), step_);
            const bool is_last = i + 1 == steps.size();
            if (is_last) {
                fill_unowned(INT64_MAX, INT64_MAX);
                std::swap<EventSet>(after, step_);
            }
            fill_step(steps[i], members);
            step_.ready_ns = owners_.ready_ns[i];
            step_.incomplete = checks.steps[i] != Completeness::whole;
            if (checks.steps[i] == Completeness::cut_short) step_.input_tokens = step_.output_tokens = 0;
            // One step can be all of a huge trace, and the sink needs room to work on it.
            if (is_last) release_timeline();
            sink_.on_step(builder_.catalog(), step_);
            on_share(static_cast<double>(i + 1) / static_cast<double>(steps.size()));
        }
        if (!after.empty()) sink_.on_unattributed(builder_.catalog(), after);
        sink_.on_summary(builder_.catalog(), summary);
    }

private:
    Members members_of(uint32_t step) const {
        return {owners_.work.of(step), owners_.calls.of(step), owners_.spans.of(step)};
    }

    void fill_unowned(int64_t threads_until_ns, int64_t work_until_ns) {
        fill({take_before(unowned_.work, timeline_.work, work_until_ns),
              take_before(unowned_.calls, timeline_.calls, threads_until_ns),
              take_before(unowned_.spans, timeline_.spans, threads_until_ns)});
    }

    void release_timeline() {
        for (Spans* list : {&timeline_.work, &timeline_.calls, &timeline_.spans}) *list = Spans{};
        launches_ = {};
        owners_ = {{{}, 0}, {{}, 0}, {{}, 0}};
    }

    void fill_step(const IndexedStep& marked, const Members& members) {
        fill(members);
        step_.lane = marked.lane;
        step_.phase = marked.phase;
        step_.input_tokens = marked.input_tokens;
        step_.output_tokens = marked.output_tokens;
        step_.begin_ns = marked.span.begin_ns;
        step_.end_ns = marked.span.end_ns;
        if (marked.role == Role::main && marked.output_tokens != 0 && (marked.verifies || has_drafts_)) {
            step_.marks.push_back({.at_ns = step_.begin_ns,
                                   .kind = MarkKind::batch,
                                   .values = {marked.output_tokens, 0, bit_of(Bound::accepted_drafts)}});
        }
        step_.counts.clear();
        for (uint32_t count = 0; count < counts_.size(); ++count) {
            if (counts_[count] > 0) step_.counts.push_back({count, counts_[count]});
        }
    }

    void fill(const Members& members) {
        step_.clear();
        counts_ = {};
        last_call_ = no_index;
        step_.events.reserve(members.work.size() + members.calls.size() + members.spans.size());
        for (const uint32_t i : members.spans) add_span(timeline_.spans[i]);
        for (const uint32_t i : members.calls) add_call(timeline_.calls[i], launches_.calls[i]);
        for (const uint32_t i : members.work) add_work(i);
    }

    Event& add_event(const Span& span, uint32_t site, uint32_t owner_row) {
        Event& event =
            step_.events.emplace_back(Event{span.begin_ns, span.end_ns, site, builder_.track(span.row, owner_row)});
        if (span.shape != no_index) {
            event.shape = step_.shapes.size();
            step_.shapes.push_back(timeline_.shapes[span.shape]);
        }
        return event;
    }

    void add_span(const Span& span) {
        const Label& label = timeline_.labels[span.label];
        if (index_.is_step(span.label) && label.kind != Kind::framework_op) return;
        Line line = label.site.line;
        // In a trace with device work, a thread's ops only launch that work, so they are not ops in the ledger.
        if (!timeline_.work.empty() && line == Line::op) {
            if (label.kind == Kind::framework_op) return;
            line = Line::host;
        }
        add_event(span, builder_.site(span.label, line), span.row);
    }

    void add_call(const Span& call, const CallFacts& facts) {
        if (facts.nested) return;
        const Label& label = timeline_.labels[call.label];
        Line line = label.site.line;
        if (facts.has_work && (line == Line::host || line == Line::op)) line = Line::encode;
        if (facts.blocked) line = Line::sync;
        add_event(call, builder_.site(call.label, line), call.row);
        if (label.allocates) ++counts_[cold_allocs];
        if (line == Line::sync) {
            ++counts_[sync_waits];
            counts_[sync_wait_ns] += call.end_ns - call.begin_ns;
        }
    }

    void add_work(uint32_t index) {
        const Span& work = timeline_.work[index];
        const Label& label = timeline_.labels[work.label];
        if (label.kind == Kind::kernel && label.site.line != Line::transfer) ++counts_[dispatches];
        if (is_mistimed_[index]) return;
        if (const uint32_t call_index = launches_.call_of_work[index]; call_index == no_index) {
            const uint32_t step = index_.first_step_of_rank(work);
            add_event(work, builder_.site(work.label, label.site.line),
                      index_.steps()[step != no_index ? step : 0].span.row);
        } else {
            const Span& call = timeline_.calls[call_index];
            // The kernels of a graph share one launch.
            if (std::exchange(last_call_, call_index) != call_index) {
                step_.details.push_back({call.begin_ns, call.end_ns, builder_.track(call.row, call.row)});
            }
            const uint32_t site = builder_.site(work.label, label.site.line, launches_.calls[call_index].op_label);
            add_event(work, site, call.row).detail = step_.details.size() - 1;
        }
        if (label.site.line == Line::comm) split_off_wait(index);
    }

    /// Makes the start of the last event, a collective, a wait for the rank that came last.
    void split_off_wait(uint32_t index) {
        const auto found = collectives_.waits.find(index);
        if (found == collectives_.waits.end()) return;
        Event wait = step_.events.back();
        wait.end_ns = step_.events.back().begin_ns += found->second.ns;
        wait.site = builder_.wait_site(found->second.for_rank);
        wait.flags = Event::continued;
        step_.events.push_back(wait);
    }

    Timeline& timeline_;
    StepIndex index_;
    Launches launches_;
    std::vector<bool> is_mistimed_;  ///< by work
    Collectives collectives_;
    Attribution owners_;
    CatalogBuilder builder_;
    Members unowned_;  ///< those not yet delivered
    TimeGuard guard_;
    LaunchCheck sink_;
    bool has_drafts_ = false;

    Step step_;
    std::array<uint64_t, fixed_count_names.size()> counts_{};
    uint32_t last_call_ = no_index;
};

}  // namespace

void deliver(Timeline timeline, const std::string& step_on, Sink& sink, const std::function<void(double)>& on_share) {
    Delivery{timeline, step_on, sink}.run(on_share);
}

}  // namespace ptk::foreign
