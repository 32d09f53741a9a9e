#include "cuda/captures.hpp"

#include <algorithm>
#include <array>

#include "core/base/hash.hpp"
#include "core/base/vec.hpp"
#include "core/platform/lock.hpp"

namespace ptk::cuda {
namespace {

/// Older captures are overwritten, and their kernels then keep their own names.
constexpr size_t kept_kernels = size_t{1} << 16;

struct CapturedKernel {
    uint64_t hash;
    GraphOp op;
};
struct KnownGraph {
    uint64_t key;
    Capture capture;
};
struct OpenCapture {
    bool is_open;
    Vec<CapturedKernel> kernels;
};
constinit thread_local OpenCapture open_capture{};

/// Guards the rest.
constinit Mutex captures_mutex;
constinit Vec<CapturedKernel> captured;
constinit uint64_t captured_count = 0;
constinit std::array<KnownGraph, 64> known_graphs{};

}  // namespace

uint64_t hash_of_kernel(const char* symbol) { return hash_text(0, symbol != nullptr ? symbol : ""); }

void begin_capture() {
    open_capture.is_open = true;
    open_capture.kernels.clear();
}

void add_to_capture(const char* symbol, const GraphOp& op) {
    OpenCapture& open = open_capture;
    if (open.is_open && (open.kernels.size() == kept_kernels || !open.kernels.push({hash_of_kernel(symbol), op}))) {
        open.is_open = false;
    }
}

void end_capture(uint64_t key) {
    OpenCapture& open = open_capture;
    if (key != 0) {
        const Locked lock{captures_mutex};
        // An earlier capture of this graph is out of date even if this one cannot be kept.
        KnownGraph* known = std::ranges::find(known_graphs, key, &KnownGraph::key);
        if (known == known_graphs.end()) {
            known = std::ranges::min_element(known_graphs, {}, [](const KnownGraph& each) { return each.capture.end; });
        }
        *known = {key, {captured_count, captured_count}};
        if (open.is_open && captured.resize(kept_kernels)) {
            for (const CapturedKernel& kernel : open.kernels) captured[captured_count++ % kept_kernels] = kernel;
            known->capture.end = captured_count;
        }
    }
    open.is_open = false;
    open.kernels.release();
}

Capture capture_of(uint64_t key) {
    if (key == 0) return {};
    const Locked lock{captures_mutex};
    const KnownGraph* known = std::ranges::find(known_graphs, key, &KnownGraph::key);
    return known != known_graphs.end() ? known->capture : Capture{};
}

GraphOp take_captured_op(Capture& capture, uint64_t kernel_hash) {
    if (capture.next == capture.end) return {};
    const Locked lock{captures_mutex};
    const CapturedKernel& kernel = captured[capture.next % kept_kernels];
    const bool is_it = captured_count - capture.next <= kept_kernels && kernel.hash == kernel_hash;
    capture.next = is_it ? capture.next + 1 : capture.end;
    return is_it ? kernel.op : GraphOp{};
}

}  // namespace ptk::cuda
