// A foreign trace, boiled down to what steps are made from. Its events may come in any order, so all are held at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/foreign/dialects/step_marks.hpp"
#include "trace/model.hpp"

namespace ptk::foreign {

/// What an event's category makes it.
enum class Kind : uint8_t {
    ignored,
    unsupported,  ///< work of a device whose events are not understood
    kernel,
    copy,
    fill,
    device_annotation,  ///< a mark, drawn again over the kernels that it launched
    call,               ///< into a device's runtime or driver
    node,               ///< of an ONNX Runtime graph
    framework_op,       ///< of PyTorch
    annotation,
    python_function,
    plain,  ///< of no known category
};

/// What events of one name and kind share.
struct Label {
    Kind kind{};
    Site site;
    bool allocates = false;      ///< a call that allocates
    bool launches = false;       ///< a call, which should have a kernel in the trace
    bool blocks_caller = false;  ///< a copy, even if the call is an asynchronous one
    bool may_be_step = false;    ///< its name has what --step-on asks for
    bool launches_graph = false;
    bool is_xla_op = false;
    int8_t captures = 0;  ///< a call that begins (1) or ends (-1) the capture of a graph
    std::optional<StepMark> mark;
};

/// One part of a distributed run, which counts its own ids. Most traces have only one.
struct Rank {
    std::optional<uint32_t> number;
    uint32_t world_size = 0;  ///< 0 if it is not known
    std::string path;
    std::map<std::string, std::string> device_names;  ///< by id
    /// The offset in the file's text from which nothing could be used, if it ends early.
    std::optional<uint64_t> cut_at;
};

/// A thread or a device's queue, by the names that the file gives.
struct Row {
    std::string pid;
    std::string tid;
    std::optional<std::string> device;
    uint32_t rank = 0;  ///< in Timeline::ranks

    Row process() const { return {.pid = pid, .rank = rank}; }
    auto operator<=>(const Row&) const = default;
};

struct Span {
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
    uint32_t label = 0;
    uint32_t row = 0;
    /// What joins a call to its device work, or orders PyTorch's ops.
    uint32_t id = no_index;
    uint32_t shape = no_index;
};

/// Unlike a vector, it needs no second copy of itself to grow.
using Spans = std::deque<Span>;

/// Each list of spans is sorted by start, outer spans first.
struct Timeline {
    std::string source;  ///< what made it
    std::vector<Rank> ranks;
    std::vector<Label> labels;
    std::vector<Row> rows;
    std::vector<Shape> shapes;
    Spans work;   ///< on devices
    Spans calls;  ///< all that can launch work
    Spans spans;  ///< the rest of what threads did
    Spans marks;  ///< what may be a step
    std::map<Row, std::string> process_names;
    std::map<Row, std::string> thread_names;
    /// Unix time minus the spans' time, where that is known. No span's is negative.
    int64_t unix_offset_ns = no_time;
    uint64_t async_spans = 0;
    std::map<std::string, uint64_t> losses;
    std::vector<std::string> notes;

    std::array<Spans*, 4> lists() { return {&work, &calls, &spans, &marks}; }
    uint32_t rank_of(const Span& span) const { return rows[span.row].rank; }
    /// Whether it holds several ranks of one run.
    bool is_distributed() const {
        return std::ranges::count_if(ranks, [](const Rank& rank) { return rank.number.has_value(); }) > 1;
    }
};

}  // namespace ptk::foreign
