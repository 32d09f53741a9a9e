#include "ggml/nodes/dispatch_match.hpp"

#include <algorithm>
#include <bit>

#include "ggml/engine.hpp"
#include "ggml/nodes/device_buffers.hpp"
#include "ggml/nodes/node_facts.hpp"

namespace ptk::ggml {
namespace {

/// How many nodes in a row may have run with no dispatch.
constexpr int most_skipped = 8;
/// A range starts on a multiple of the device's alignment, which Vulkan keeps to this.
constexpr uint64_t largest_alignment = 256;

/// A bit for each range that starts where a tensor does, and 16 above it, one for each that ends with it too.
using Fit = uint32_t;
constexpr Fit exact_fit(size_t range) { return Fit{0x10001} << range; }
static_assert(max_bound_ranges == 16);

/// Where it is not known which device buffer a tensor is in, only its place and size are compared.
Fit fit_of(const Tensor& tensor, std::span<const BoundRange> ranges) {
    Buffer* buffer = tensor.view_source != nullptr ? tensor.view_source->buffer : tensor.buffer;
    if (buffer == nullptr) return 0;
    const uint64_t offset =
        reinterpret_cast<uintptr_t>(tensor.data) - reinterpret_cast<uintptr_t>(engine::buffer_base(buffer));
    const uint64_t end = offset + engine::tensor_bytes(&tensor);
    const uint64_t handle = device_buffer_of(buffer);
    Fit fit = 0;
    for (size_t i = 0; i < ranges.size(); ++i) {
        const BoundRange& range = ranges[i];
        if (handle != 0 && range.buffer != handle) continue;
        if (offset - range.offset < largest_alignment && range.offset + range.bytes == end) fit |= exact_fit(i);
        if (range.offset == offset) fit |= Fit{1} << i;
    }
    return fit;
}

/// A group as it grows, and how well the ranges fit it.
struct Candidate {
    NodeGroup group{};
    Fit fit = 0;
    bool has_inputs = true;  ///< every input of its newest node is made within it or is among the ranges
    bool has_result = false;

    void add(const Tensor* node, std::span<const BoundRange> ranges) {
        has_inputs = true;
        for (const Tensor* source : node->sources) {
            if (source == nullptr || makes(source)) continue;
            // A view of what the group makes need not be given, but may be one more of its results.
            const Fit own = fit_of(*source, ranges);
            has_inputs = has_inputs && (own != 0 || makes(source->view_source));
            fit |= own;
        }
        const Fit result = fit_of(*node, ranges);
        has_result = result != 0;
        fit |= result;
        group.nodes[group.size++] = node;
    }
    bool makes(const Tensor* tensor) const { return std::ranges::count(group.span(), tensor) != 0; }
    int score() const { return std::popcount(fit); }
};

}  // namespace

void DispatchMatcher::begin(std::span<const Tensor* const> nodes) {
    nodes_ = nodes;
    next_ = 0;
    last_.size = 0;
    flags_say_what_runs_ =
        std::ranges::any_of(nodes, [](const Tensor* node) { return (node->flags & tensor_flag_compute) != 0; });
}

size_t DispatchMatcher::running_from(size_t index) const {
    const auto runs = [this](const Tensor& node) {
        return !does_nothing(node) && (!flags_say_what_runs_ || (node.flags & tensor_flag_compute) != 0);
    };
    while (index < nodes_.size() && !runs(*nodes_[index])) ++index;
    return index;
}

DispatchMatch DispatchMatcher::next(std::span<const BoundRange> ranges) {
    const int perfect = 2 * static_cast<int>(ranges.size());
    Candidate best;
    size_t best_end = next_;
    // On a tie the earliest and shortest group stands, since tensors take turns in the same memory.
    size_t start = running_from(next_);
    for (int skipped = 0; skipped <= most_skipped && start < nodes_.size() && best.score() < perfect; ++skipped) {
        Candidate each;
        for (size_t at = start; at < nodes_.size() && each.group.size < each.group.nodes.size();
             at = running_from(at + 1)) {
            each.add(nodes_[at], ranges);
            // The very next node may have had an input converted, and may not be at its last pass.
            const bool is_next = skipped == 0 && at == start;
            if (!is_next && !each.has_inputs) break;
            if ((is_next || each.has_result) && each.score() > best.score()) {
                best = each;
                best_end = at + 1;
            }
            if (best.score() == perfect) break;
        }
        start = running_from(start + 1);
    }

    if (best.score() < perfect) {
        Candidate again;
        for (const Tensor* node : last_.span()) again.add(node, ranges);
        if (again.has_result && again.score() > best.score()) return {last_, false};
    }
    if (best.has_result) {
        next_ = best_end;
        last_ = best.group;
    }
    return {best.group, best.has_result};
}

}  // namespace ptk::ggml
