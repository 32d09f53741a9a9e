#include "mlx/memory.hpp"

#include <cstring>
#include <pertoken/pertoken.hpp>

#include "common/call_scope.hpp"
#include "mlx/engine_abi.hpp"

namespace ptk::mlx {
namespace {

constinit probe::Imported<Allocator*()> engine_allocator{"_ZN3mlx4core9allocator9allocatorEv"};
constinit probe::Imported<size_t()> bytes_in_use{"_ZN3mlx4core17get_active_memoryEv"};
constinit probe::Imported<size_t()> bytes_cached{"_ZN3mlx4core16get_cache_memoryEv"};

constinit Allocator::Table watched_table{};
constinit decltype(Allocator::Table::allocate) real_allocate = nullptr;
constinit pertoken_count_id peak_count = 0;

struct Peak {
    uint64_t step;
    size_t bytes;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Peak peak{};

void* allocate(Allocator* self, size_t bytes) {
    if (!probe::probing() || bytes == 0) return real_allocate(self, bytes);
    const size_t cached = bytes_cached();
    const pertoken_ticks start = pertoken_now();
    void* buffer = real_allocate(self, bytes);
    // A buffer that is reused leaves the cache. Another thread may free one meanwhile, but rarely within this call.
    if (bytes_cached() >= cached) {
        pertoken_span_since(PERTOKEN_SITE(alloc, "allocate").handle(), start, {});
        pertoken_count(PERTOKEN_COUNT_COLD_ALLOCS, 1);
    }
    note_memory_in_use();
    return buffer;
}

}  // namespace

void watch_allocator() {
    Allocator* allocator = engine_allocator();
    if (allocator == nullptr || !bytes_in_use.exists() || !bytes_cached.exists()) return;
    store_relaxed(peak_count, pertoken_count_register("peak_memory_bytes"));
    pertoken_private_declare_measured(bit_of(Line::alloc), bit_of(PERTOKEN_COUNT_COLD_ALLOCS));
    constexpr size_t lead = offsetof(Allocator::Table, allocate);
    std::memcpy(&watched_table, static_cast<const std::byte*>(allocator->methods) - lead, sizeof watched_table);
    real_allocate = watched_table.allocate;
    watched_table.allocate = allocate;
    store_release(allocator->methods, static_cast<void*>(&watched_table.allocate));
}

void note_memory_in_use() {
    const uint64_t step = pertoken_private_own_step().id;
    if (step == 0 || load_relaxed(peak_count) == 0) return;
    if (peak.step != step) peak = {step, 0};
    const size_t bytes = bytes_in_use();
    if (bytes <= peak.bytes) return;
    pertoken_count(peak_count, bytes - peak.bytes);
    peak.bytes = bytes;
}

}  // namespace ptk::mlx
