// Turns the events of a file into a Timeline. An impossible event is skipped and counted. Throws PastLimit.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "trace/foreign/json/json_fields.hpp"
#include "trace/foreign/timeline/edge_fields.hpp"
#include "trace/foreign/timeline/interner.hpp"
#include "trace/foreign/timeline/pairing.hpp"
#include "trace/foreign/timeline/timeline.hpp"

namespace ptk::foreign {

/// What tells the ranks of one file apart.
enum class RanksBy : uint8_t {
    label,  ///< SGLang merges its ranks' traces by putting a label such as `[TP01]` before every pid
    process,
};

class Collector {
public:
    /// Events whose name contains `step_on` are kept as marks too, unless it is empty.
    Collector(std::string step_on, NameTally& tally, RanksBy ranks_by)
        : step_on_(std::move(step_on)), ranks_by_(ranks_by), tally_(tally) {}

    void add(const JsonEvent& event);
    bool saw_event() const { return saw_event_; }
    /// Whether the array had entries, and none of them was a trace event.
    bool saw_only_non_events() const { return !saw_event_ && !timeline_.losses.empty(); }

    // For a reader whose events come as numbers, which can look each label and row up once.
    uint32_t label_for(const JsonEvent& event) { return label_for(kind_for(event), event); }
    uint32_t row_for(const JsonEvent& event, bool on_device);
    uint32_t shape_for(const Shape& shape);
    void keep(const Span& span);

    Timeline finish(const TraceHeader& header, const std::string& path) &&;

private:
    void add_name(const JsonEvent& event);
    void add_complete(const JsonEvent& event);
    void add_edge(const JsonEvent& event);
    Kind kind_for(const JsonEvent& event);
    Span span_for(Kind kind, const JsonEvent& event);
    uint32_t label_for(Kind kind, const JsonEvent& event);
    uint32_t rank_for(std::string_view pid);
    uint32_t id_for(Kind kind, const JsonEvent& event);
    Span joined(const Edge& begin, const Edge& end);

    std::string step_on_;
    RanksBy ranks_by_;
    Timeline timeline_;
    bool saw_event_ = false;
    NameTally& tally_;
    Interner<1> kinds_{limits::names, tally_};
    Interner<1> names_{limits::names, tally_};
    Interner<6> labels_{limits::names, tally_};
    Interner<2> threads_{limits::tracks, tally_};
    Interner<3> queues_{limits::tracks, tally_};
    EdgeFields edge_fields_{tally_};
    std::set<std::pair<std::string, std::string>> devices_;
    std::map<std::string, uint32_t, std::less<>> ranks_;
    std::map<Row, uint32_t> rows_;
    std::map<std::pair<std::array<uint32_t, 4>, uint64_t>, uint32_t> shapes_;
    std::map<uint32_t, std::deque<Edge>> edges_;  ///< by row
};

}  // namespace ptk::foreign
