// A foreign trace, boiled down to what steps are made from. Its events may come in any order, so all are held at once.
#pragma once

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
    std::optional<StepMark> mark;
};

/// A thread or a device's queue, by the names that the file gives.
struct Row {
    std::string pid;
    std::string tid;
    std::optional<std::string> device;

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
    std::vector<Label> labels;
    std::vector<Row> rows;
    std::vector<Shape> shapes;
    Spans work;   ///< on devices
    Spans calls;  ///< all that can launch work
    Spans spans;  ///< the rest of what threads did
    Spans marks;  ///< what may be a step
    std::map<std::string, std::string> process_names;
    std::map<Row, std::string> thread_names;
    /// What was added to every time so that none is negative.
    int64_t shift_ns = 0;
    uint64_t async_spans = 0;
    std::map<std::string, uint64_t> losses;
};

}  // namespace ptk::foreign
