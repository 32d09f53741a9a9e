#include "core/devices/overlapped_ops.hpp"

#include <algorithm>

namespace ptk {
namespace {

constexpr double most_credible_lead = 2;

int64_t length_of(const SizedOp& op) { return op.span.end_ns - op.span.begin_ns; }

double rate_of(const SizedOp& op) {
    return static_cast<double>(op.bytes) / static_cast<double>(std::max<int64_t>(length_of(op), 1));
}

void divide_by_bytes(std::span<SizedOp> group) {
    double bytes_left = 0;
    int64_t ns_left = 0;
    for (const SizedOp& op : group) {
        bytes_left += static_cast<double>(op.bytes);
        ns_left += op.bytes != 0 ? length_of(op) : 0;
    }
    int64_t shift_ns = 0;
    for (SizedOp& op : group) {
        int64_t ns = length_of(op);
        if (const auto bytes = static_cast<double>(op.bytes); bytes != 0) {
            ns = bytes >= bytes_left ? ns_left : whole_ns(static_cast<double>(ns_left) * bytes / bytes_left);
            bytes_left -= bytes;
            ns_left -= ns;
        }
        const HostSpan moved{op.span.begin_ns + shift_ns, op.span.begin_ns + shift_ns + ns};
        shift_ns = moved.end_ns - op.span.end_ns;
        op.span = moved;
    }
}

}  // namespace

void share_overlapped_time(std::span<SizedOp> ops) {
    double fastest_alone = 0;
    for (const SizedOp& op : ops) fastest_alone = std::max(fastest_alone, op.overlaps ? 0 : rate_of(op));
    const auto is_too_fast = [&](const SizedOp& op) { return rate_of(op) > most_credible_lead * fastest_alone; };
    for (auto first = ops.begin(), end = first; first != ops.end(); first = end) {
        end = std::find_if(first + 1, ops.end(), [](const SizedOp& op) { return !op.overlaps; });
        if (std::any_of(first + 1, end, is_too_fast)) divide_by_bytes({first, end});
    }
}

}  // namespace ptk
