#include "output/export/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>
#include <vector>

#include "output/words/requests.hpp"
#include "output/words/units.hpp"

namespace ptk {
namespace {

/// Writes one line, which ends when it goes out of scope.
class CsvLine {
public:
    explicit CsvLine(Text& out) : out_(out) {}
    CsvLine(const CsvLine&) = delete;
    CsvLine& operator=(const CsvLine&) = delete;
    ~CsvLine() { out_.add('\n'); }

    /// For fixed text that needs no quoting.
    CsvLine& word(std::string_view word) {
        next().add(word);
        return *this;
    }
    CsvLine& text(std::string_view text) {
        next().csv_field(text);
        return *this;
    }
    CsvLine& number(__int128 number, bool known = true) {
        next();
        if (known) out_.add(number < 0 ? "-" : "").integer(number < 0 ? -number : number);
        return *this;
    }
    template <class Number>
    CsvLine& number(const std::optional<Number>& known) {
        return number(known.value_or(0), known.has_value());
    }

private:
    Text& next() { return std::exchange(first_, false) ? out_ : out_.add(','); }

    Text& out_;
    bool first_ = true;
};

/// Which lines and counts were measured is known only at the end, so the rows wait until then.
class StepsCsv final : public Exporter {
public:
    using Exporter::Exporter;

private:
    struct Kept {
        StepRecord record;
        std::vector<CountValue> counts;
    };
    struct Seen {
        uint64_t lines = 0;
        std::set<uint32_t> counts;
    };

    void add_step(const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger) override {
        steps_.push_back({record, step.counts});
        seen_.resize(catalog.lanes.size());
        if (record.timed()) seen_[step.lane].lines |= ledger.seen_lines;
        for (const CountValue& count : step.counts) seen_[step.lane].counts.insert(count.count);
    }

    void add_unattributed(const Catalog& /*catalog*/, const EventSet& /*events*/) override {}

    void add_ending(const Catalog& catalog) override {
        {
            CsvLine header{out()};
            header.word("step,lane,model,phase,timed,input_tokens,output_tokens,begin_ns,wall_ns,backlog_ns");
            for (const std::string_view line : line_names) header.word(std::string{line} + "_ns");
            // The prefix keeps an engine's own counts apart from every other column.
            for (size_t count = 1; count < catalog.counts.size(); ++count) {
                if (count < fixed_count_names.size()) {
                    header.word(catalog.counts[count]);
                } else {
                    header.text("count_" + catalog.counts[count]);
                }
            }
            header.word("between_ns");
        }
        for (const Kept& step : steps_) add_row(catalog, step);
    }

    void add_row(const Catalog& catalog, const Kept& step) {
        const StepRecord& record = step.record;
        const Lane& lane = catalog.lanes[record.lane];
        const Process& process = catalog.processes[lane.process];
        const Seen& seen = seen_[record.lane];
        CsvLine row{out()};
        row.number(record.index).number(record.lane).text(lane.model).word(name_of(record.phase));
        row.number(record.timed() ? 1 : 0).number(record.input_tokens).number(record.output_tokens);
        row.number(record.window.begin_ns - origin_ns()).number(record.window.wall_ns());
        row.number(record.window.backlog_ns);
        const uint64_t measured = record.timed() ? seen.lines | process.measured_lines : 0;
        for (size_t line = 0; line < line_count; ++line) row.number(record.lines[line], (measured & bit_of(line)) != 0);
        for (uint32_t count = 1; count < catalog.counts.size(); ++count) {
            const auto found = std::ranges::find(step.counts, count, &CountValue::count);
            const bool watched = count < max_counts && (process.measured_counts & bit_of(count)) != 0;
            row.number(found == step.counts.end() ? 0 : found->value, watched || seen.counts.contains(count));
        }
        row.number(record.window.between_ns);
    }

    std::deque<Kept> steps_;
    std::vector<Seen> seen_;  ///< by lane
};

class OpsCsv final : public Exporter {
public:
    OpsCsv(StepRange range, WriteBytes write) : Exporter(range, std::move(write)) {
        CsvLine{out()}.word(
            "step,lane,phase,line,name,tensor,weight,type,layer,device,track,begin_ns,run_ns,ledger_ns,shape,"
            "bytes,"
            "flops");
    }

private:
    void add_step(const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger) override {
        add_rows(catalog, step, &record, record.timed() ? &ledger : nullptr);
    }

    void add_unattributed(const Catalog& catalog, const EventSet& events) override {
        add_rows(catalog, events, nullptr, nullptr);
    }

    void add_ending(const Catalog& /*catalog*/) override {}

    void add_rows(const Catalog& catalog, const EventSet& set, const StepRecord* step, const Ledger* ledger) {
        for (size_t i = 0; i < set.events.size(); ++i) {
            const Event& event = set.events[i];
            const Site& site = catalog.sites[event.site];
            if (!is_work(site.line)) continue;
            const Track& track = catalog.tracks[event.track];
            const Shape shape = event.shape == no_index ? Shape{} : set.shapes[event.shape];
            CsvLine row{out()};
            if (step != nullptr) {
                row.number(step->index).number(step->lane).word(name_of(step->phase));
            } else {
                row.word("").word("").word("");
            }
            row.word(name_of(site.line)).text(site.name).text(site.tensor).text(site.weight).text(site.type);
            row.number(site.layer, site.layer >= 0);
            row.text(device_of(track)).text(track.name);
            row.number(event.begin_ns - origin_ns()).number(event.end_ns - event.begin_ns);
            row.number(ledger != nullptr ? ledger->shares[i] : 0, ledger != nullptr);
            row.word(extent_text(shape)).number(shape.bytes, shape.bytes != 0).number(shape.flops, shape.flops != 0);
        }
    }
};

class RequestsCsv final : public Exporter {
public:
    RequestsCsv(StepRange range, WriteBytes write) : Exporter(range, std::move(write)) { follow_requests(); }

private:
    void add_step(const Catalog& /*catalog*/, const Step& /*step*/, const StepRecord& /*record*/,
                  const Ledger& /*ledger*/) override {}
    void add_unattributed(const Catalog& /*catalog*/, const EventSet& /*events*/) override {}

    void add_ending(const Catalog& catalog) override {
        {
            CsvLine header{out()};
            header.word(
                "request,lane,model,arrival_ns,slot,cached_tokens,prompt_tokens,repeated_tokens,first_token_ns,"
                "output_tokens,tokens_per_second,stall_ns,stall_cause,preemptions,ending,latency_ns");
            for (const std::string_view wait : wait_names) header.word(std::string{wait} + "_ns");
        }
        size_t number = 0;
        for (const RequestRow& request : take_requests()) {
            CsvLine row{out()};
            row.number(number++).number(request.lane).text(catalog.lanes[request.lane].model);
            row.number(request.arrival.ns - origin_ns(), request.has_arrival).number(request.slot);
            row.number(request.cached_tokens).number(request.prompt_tokens);
            row.number(request.repeated_tokens, request.prompt_tokens.has_value()).number(request.first_token_ns());
            const std::optional<double> rate = request.tokens_per_second();
            row.number(request.output_tokens).word(rate ? fmt::format("{:.3f}", *rate) : "");
            row.number(request.stall_ns, request.stall_ns != 0)
                .word(request.stall_ns != 0 ? name_of(request.stall_cause) : "");
            row.number(request.preemptions).word(ending_of(request)).number(request.latency_ns());
            for (size_t i = 0; i < wait_names.size(); ++i)
                row.number(request.waits[i], i != index_of(Wait::queue) || request.queue_ns());
        }
    }
};

}  // namespace

std::unique_ptr<Exporter> requests_csv(StepRange range, WriteBytes write) {
    return std::make_unique<RequestsCsv>(range, std::move(write));
}

std::unique_ptr<Exporter> steps_csv(StepRange range, WriteBytes write) {
    return std::make_unique<StepsCsv>(range, std::move(write));
}

std::unique_ptr<Exporter> ops_csv(StepRange range, WriteBytes write) {
    return std::make_unique<OpsCsv>(range, std::move(write));
}

}  // namespace ptk
