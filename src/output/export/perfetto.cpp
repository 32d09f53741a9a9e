#include "output/export/perfetto.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "output/export/perfetto_metrics.hpp"
#include "output/export/perfetto_requests.hpp"
#include "output/export/perfetto_tracks.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace perfetto {
namespace {

/// A launch call, by its thread and its start.
using Launch = std::pair<uint32_t, int64_t>;

/// The last event of a site, which the next one mostly repeats.
struct Description {
    Shape shape;
    int64_t item = -1;
    std::string encoded;
};

class TraceExporter final : public Exporter {
public:
    TraceExporter(StepRange range, WriteBytes write)
        : Exporter(range, std::move(write)), packets_([this]() -> Text& { return out(); }), tracks_(packets_) {
        for (size_t i = 0; i < line_count; ++i) line_keys_[i] = fmt::format("{}_ns", line_names[i]);
        follow_requests();
    }

private:
    void add_step(const Catalog& catalog, const Step& step, const StepRecord& record,
                  const Ledger& /*ledger*/) override {
        Content content{packets_.intern(std::string{name_of(step.phase)}), "step"};
        auto& arguments = content.arguments;
        arguments = {{"step", static_cast<int64_t>(record.index)},
                     {"input_tokens", int64_t{step.input_tokens}},
                     {"output_tokens", int64_t{step.output_tokens}},
                     {"backlog_ns", record.window.backlog_ns},
                     {"between_ns", record.window.between_ns}};
        if (!step.timed()) arguments.push_back({"untimed", step.incomplete ? "incomplete" : "skipped by --every"});
        for (size_t line = 0; line < line_count; ++line) {
            if (record.lines[line] != 0) arguments.push_back({line_keys_[line], record.lines[line]});
        }
        tracks_.steps(catalog, step.lane).add(record.window.begin_ns, record.window.end_ns, content);
        last_ns_ = std::max(last_ns_, record.window.end_ns);
        add_counts(catalog, step, record.window.begin_ns);
        add_events(catalog, step);
    }

    void add_unattributed(const Catalog& catalog, const EventSet& events) override { add_events(catalog, events); }

    void add_ending(const Catalog& catalog) override {
        add_requests(packets_, tracks_, catalog, take_requests());
        tracks_.finish();
        add_metrics(packets_, summary().metrics.set(), last_ns_);
        const std::vector<std::string> notes = remarks();
        const Uuid track = notes.empty() ? 0 : packets_.add_track(0, "pertoken notes");
        for (const std::string& note : notes)
            packets_.instant(track, first_ns_.value_or(0), {packets_.intern(note), "note"});
        packets_.flush();
    }

    /// A counter keeps its value until the next, so a count that a step lacks goes back to zero.
    void add_counts(const Catalog& catalog, const Step& step, int64_t at_ns) {
        if (!first_ns_) first_ns_ = at_ns;
        auto& values = counts_[step.lane];
        for (auto& [count, value] : values) value = 0;
        for (const CountValue& count : step.counts) values[count.count] = static_cast<int64_t>(count.value);
        for (const auto& [count, value] : values)
            packets_.count(tracks_.counter(catalog, step.lane, count), at_ns, value);
    }

    /// Nothing if no arrow can be drawn: clocks that disagree can put an op before its launch.
    static std::optional<Launch> launch_of(const EventSet& set, const Event& event) {
        if (event.detail == no_index) return std::nullopt;
        const EventDetail& detail = set.details[event.detail];
        if (detail.launch_track == no_index || detail.launch_ns == no_time || detail.launch_ns > event.begin_ns) {
            return std::nullopt;
        }
        return Launch{detail.launch_track, detail.launch_ns};
    }

    void add_events(const Catalog& catalog, const EventSet& set) {
        const auto& events = set.events;
        std::map<Launch, std::vector<uint64_t>> flows;
        for (size_t i = 0; i < events.size(); ++i) {
            if (const auto launch = launch_of(set, events[i])) flows[*launch].push_back(next_flow_ + i);
        }
        // Launches are written before the work that they launch, so that arrows of no length are drawn too.
        std::vector<uint32_t> order(events.size());
        std::iota(order.begin(), order.end(), 0);
        const auto on_thread = [&](uint32_t i) { return !catalog.tracks[events[i].track].is_device(); };
        const auto work = std::ranges::partition(order, on_thread);
        const auto before = [&](uint32_t a, uint32_t b) {
            return std::tie(events[a].begin_ns, events[b].end_ns, a) <
                   std::tie(events[b].begin_ns, events[a].end_ns, b);
        };
        std::sort(order.begin(), work.begin(), before);
        std::ranges::sort(work, before);

        for (auto i = order.begin(); i != work.begin(); ++i) {
            const Event& event = events[*i];
            // Of the spans that begin together, the innermost is the launch call.
            const bool innermost =
                i + 1 == work.begin() || events[i[1]].track != event.track || events[i[1]].begin_ns != event.begin_ns;
            auto launched = innermost ? flows.extract({event.track, event.begin_ns}) : decltype(flows)::node_type{};
            content_.flows_out = launched ? std::move(launched.mapped()) : std::vector<uint64_t>{};
            add_slice(catalog, set, *i);
        }
        // A probe may know when a launch began without making a span of it.
        for (auto& [launch, ids] : flows) {
            const Content content{.name = packets_.intern("launch"), .category = "launch", .flows_out = std::move(ids)};
            packets_.instant(tracks_.events(catalog, launch.first).first(), launch.second, content);
        }
        content_.flows_out.clear();
        for (const uint32_t i : work) add_slice(catalog, set, i);
        next_flow_ += events.size();
    }

    std::string describe(const Site& site, const Shape& shape, int64_t item) {
        Content content{packets_.intern(site.name), name_of(site.line)};
        const std::string extent = extent_text(shape);
        auto& arguments = content.arguments;
        const auto add_text = [&](std::string_view name, std::string_view text) {
            if (!text.empty()) arguments.push_back({name, text});
        };
        const auto add_number = [&](std::string_view name, int64_t number, int64_t least) {
            if (number >= least) arguments.push_back({name, number});
        };
        add_text("tensor", site.tensor);
        add_text("weight", site.weight);
        add_text("type", site.type);
        add_text("shape", extent);
        add_number("layer", site.layer, 0);
        add_number("bytes", static_cast<int64_t>(shape.bytes), 1);
        add_number("flops", static_cast<int64_t>(shape.flops), 1);
        add_number("item", item, 0);
        return packets_.encoded(content);
    }

    void add_slice(const Catalog& catalog, const EventSet& set, uint32_t index) {
        const Event& event = set.events[index];
        const Shape shape = event.shape == no_index ? Shape{} : set.shapes[event.shape];
        const int64_t item = event.detail == no_index ? -1 : set.details[event.detail].item;
        descriptions_.resize(catalog.sites.size());
        Description& last = descriptions_[event.site];
        if (last.encoded.empty() || last.shape != shape || last.item != item) {
            last = {shape, item, describe(catalog.sites[event.site], shape, item)};
        }
        content_.encoded = last.encoded;
        content_.flow_in = launch_of(set, event) ? next_flow_ + index : 0;

        const bool in_flight = (event.flags & Event::in_flight) != 0;
        Rows& rows = in_flight ? tracks_.reads(catalog, catalog.tracks[event.track].process)
                               : tracks_.events(catalog, event.track);
        rows.add(event.begin_ns, event.end_ns, content_);
    }

    Packets packets_;
    Tracks tracks_;
    std::array<std::string, line_count> line_keys_;
    std::vector<Description> descriptions_;  ///< by site
    int64_t last_ns_ = 0;
    std::map<uint32_t, std::map<uint32_t, int64_t>> counts_;  ///< by lane
    std::optional<int64_t> first_ns_;
    uint64_t next_flow_ = 1;
    Content content_;
};

}  // namespace
}  // namespace perfetto

std::unique_ptr<Exporter> perfetto_trace(StepRange range, WriteBytes write) {
    return std::make_unique<perfetto::TraceExporter>(range, std::move(write));
}

}  // namespace ptk
