#include "ggml/nodes/device_buffers.hpp"

#include <algorithm>

#include "core/base/atomics.hpp"
#include "core/base/vec.hpp"
#include "core/platform/lock.hpp"

namespace ptk::ggml {
namespace {

struct Pair {
    const Buffer* buffer;
    uint64_t handle;
};

constinit Vec<Pair> pairs;
constinit Mutex mutex;
/// Spares a process with no device the lock, which a fork could leave held.
constinit bool has_pairs = false;
__attribute__((tls_model("initial-exec"))) constinit thread_local uint64_t last_handle = 0;

}  // namespace

void note_device_buffer(uint64_t handle) { last_handle = handle; }

void note_buffer_allocated(const Buffer* buffer) {
    if (buffer == nullptr || last_handle == 0) return;
    note_buffer_freed(buffer);
    const Locked lock{mutex};
    if (pairs.push({buffer, last_handle})) store_relaxed(has_pairs, true);
}

void note_buffer_freed(const Buffer* buffer) {
    if (!load_relaxed(has_pairs)) return;
    const Locked lock{mutex};
    Pair* found = std::ranges::find(pairs, buffer, &Pair::buffer);
    if (found == pairs.end()) return;
    *found = pairs.back();
    pairs.truncate(pairs.size() - 1);
}

uint64_t device_buffer_of(const Buffer* buffer) {
    const Locked lock{mutex};
    const Pair* found = std::ranges::find(pairs, buffer, &Pair::buffer);
    return found != pairs.end() ? found->handle : 0;
}

}  // namespace ptk::ggml
