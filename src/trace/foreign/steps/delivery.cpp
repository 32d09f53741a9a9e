#include "trace/foreign/steps/delivery.hpp"

#include <algorithm>
#include <utility>

#include "trace/foreign/dialects/counts.hpp"
#include "trace/foreign/steps/attribution.hpp"
#include "trace/foreign/steps/catalog_builder.hpp"
#include "trace/foreign/steps/notes.hpp"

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
    Delivery(Timeline& timeline, const ChromeFile& file, const std::string& step_on, Sink& sink)
        : timeline_(timeline),
          file_(file),
          sink_(sink),
          index_(timeline, step_on),
          launches_(link_launches(timeline)),
          owners_(attribute(timeline, index_, launches_)),
          builder_(timeline, file.header),
          unowned_(members_of(no_index)) {}

    void run(const std::function<void(double)>& on_share) {
        const auto& steps = index_.steps();
        const std::vector<bool> incomplete = find_incomplete();
        const size_t incomplete_count = std::ranges::count(incomplete, true);
        const Summary summary = summarize(timeline_, file_, index_, launches_, owners_, incomplete_count);
        EventSet after;
        for (uint32_t i = 0; i < steps.size(); ++i) {
            const Members members = members_of(i);
            const int64_t begin_ns = steps[i].span.begin_ns;
            builder_.add_lane(steps[i].lane, steps[i].span.row);
            fill_unowned(begin_ns, members.work.empty() ? begin_ns : timeline_.work[members.work[0]].begin_ns);
            if (!step_.empty()) sink_.on_unattributed(builder_.catalog(), step_);
            const bool is_last = i + 1 == steps.size();
            if (is_last) {
                fill_unowned(INT64_MAX, INT64_MAX);
                std::swap<EventSet>(after, step_);
            }
            fill_step(steps[i], members);
            step_.ready_ns = owners_.ready_ns[i];
            step_.incomplete = incomplete[i];
            // The profiler stopped before this step's work, so its tokens would count without their time.
            if (incomplete[i] && !file_.cut_at) step_.input_tokens = step_.output_tokens = 0;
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

    bool has_thread_events(const Members& members) const {
        const auto is_content = [&](uint32_t i) { return !index_.is_step(timeline_.spans[i].label); };
        return !members.calls.empty() || std::ranges::any_of(members.spans, is_content);
    }

    /// Finds the steps whose work the trace lacks. Profiling usually stops inside the last step, which then has no
    /// work. A file that is cut off can also hold launches without their kernels.
    std::vector<bool> find_incomplete() const {
        const auto& steps = index_.steps();
        std::vector<bool> incomplete(steps.size());
        if (!index_.has_marks()) return incomplete;
        const auto has_work = [&](uint32_t step) {
            const Members members = members_of(step);
            return !members.work.empty() || (timeline_.work.empty() && has_thread_events(members));
        };
        const auto lost_its_work = [&](uint32_t call) {
            const CallFacts& facts = launches_.calls[call];
            return timeline_.labels[timeline_.calls[call].label].launches && !facts.has_work && !facts.nested;
        };
        std::vector<uint32_t> last_with_work(steps.size(), no_index);  // by lane
        for (uint32_t i = 0; i < steps.size(); ++i) {
            if (has_work(i)) last_with_work[steps[i].lane] = i;
        }
        for (uint32_t i = 0; i < steps.size(); ++i) {
            const bool trailing = i > last_with_work[steps[i].lane];
            incomplete[i] = trailing || (file_.cut_at && std::ranges::any_of(owners_.calls.of(i), lost_its_work));
        }
        return incomplete;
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
        for (const uint32_t i : members.work) add_work(timeline_.work[i], launches_.call_of_work[i]);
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
        if (!timeline_.work.empty() && is_work(line)) {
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

    void add_work(const Span& work, uint32_t call_index) {
        const Label& label = timeline_.labels[work.label];
        if (label.kind == Kind::kernel && label.site.line != Line::transfer) ++counts_[dispatches];
        if (call_index == no_index) {
            add_event(work, builder_.site(work.label, label.site.line), index_.steps().front().span.row);
            return;
        }
        const Span& call = timeline_.calls[call_index];
        // The kernels of a graph share one launch.
        if (std::exchange(last_call_, call_index) != call_index) {
            step_.details.push_back({call.begin_ns, call.end_ns, builder_.track(call.row, call.row)});
        }
        const uint32_t site = builder_.site(work.label, label.site.line, launches_.calls[call_index].op_label);
        add_event(work, site, call.row).detail = step_.details.size() - 1;
    }

    Timeline& timeline_;
    const ChromeFile& file_;
    Sink& sink_;
    StepIndex index_;
    Launches launches_;
    Attribution owners_;
    CatalogBuilder builder_;
    Members unowned_;  ///< those not yet delivered

    Step step_;
    std::array<uint64_t, fixed_count_names.size()> counts_{};
    uint32_t last_call_ = no_index;
};

}  // namespace

void deliver(Timeline timeline, const ChromeFile& file, const std::string& step_on, Sink& sink,
             const std::function<void(double)>& on_share) {
    Delivery{timeline, file, step_on, sink}.run(on_share);
}

}  // namespace ptk::foreign
