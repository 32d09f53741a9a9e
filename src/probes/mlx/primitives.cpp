#include "mlx/primitives.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>

#include "core/base/atomics.hpp"
#include "core/base/hash.hpp"
#include "core/platform/host_state.hpp"
#include "core/platform/lock.hpp"
#include "runtime/devices/device_api.hpp"

namespace ptk::mlx {
namespace {

struct Launch;

struct Task {
    StdFunction inner;
    Launch* launch;
    uint32_t copies;
    bool has_finished;
    bool is_last_of_op;
    Ticks queued;
    Ticks begin;
    Ticks end;
    // These are set on an op's last task.
    pertoken_site site;
    uint32_t stream;
    uint64_t bytes;
    uint64_t flops;
};

struct Chunk {
    Chunk* next;
    size_t used;
    std::array<Task, 256> tasks;
};

/// One eval. Both counts include the launching thread.
struct Launch {
    Origin origin;
    uint32_t unfinished;
    uint32_t holders;
    Launch* next_unrecorded;
    Chunk* first;
    Chunk* last;
};

struct Launching {
    bool is_timed;
    Launch* launch;  ///< null until its first task
    Task* unnamed;   ///< the last task, until its primitive is known
    /// When the last primitive was launched, and when the next queued its first task.
    Ticks launched;
    Ticks queued;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Launching launching{};

constexpr uint32_t most_streams = 256;

constinit Mutex launches_mutex;
/// Oldest first.
constinit Launch* unrecorded = nullptr;
constinit std::array<pertoken_queue, most_streams> queues{};
/// The one that speaks for all of them of what is pending.
constinit pertoken_queue first_queue{};

struct LaunchesLock {
    SignalsHeld held;
    Locked lock{launches_mutex};
};

pertoken_queue queue_of(const LaunchesLock& /*lock*/, uint32_t stream) {
    pertoken_queue& queue = queues[stream % most_streams];
    if (queue.id != 0) return queue;
    std::array<char, 32> name{};
    std::snprintf(name.data(), name.size(), "stream %u", stream % most_streams);
    store_release(queue.id, pertoken_private_queue_register("cpu", name.data()).id);
    if (first_queue.id == 0) first_queue = queue;
    return queue;
}

pertoken_queue queue_of(uint32_t stream) {
    const uint32_t id = load_acquire(queues[stream % most_streams].id);
    return id != 0 ? pertoken_queue{id} : queue_of(LaunchesLock{}, stream);
}

pertoken_site site_named(std::string_view name) {
    // Each word is the upper half of a name's hash, and its site.
    static constinit std::array<uint64_t, 1024> known{};
    const uint64_t hash = hash_text(0, name);
    uint64_t& word = known[hash % known.size()];
    if (const uint64_t found = load_relaxed(word); found >> 32 == hash >> 32) return {static_cast<uint32_t>(found)};
    const SiteFields fields{.name = name};
    const pertoken_site site = pertoken_private_site_register(&fields);
    store_relaxed(word, hash >> 32 << 32 | site.id);
    return site;
}

void record_ops(const Launch& launch) {
    const Task* first = nullptr;
    Ticks begin{};
    Ticks end{};
    for (const Chunk* chunk = launch.first; chunk != nullptr; chunk = chunk->next) {
        for (const Task& task : std::span{chunk->tasks}.first(chunk->used)) {
            if (first == nullptr) first = &task;
            // A task that threw, or was dropped, has no end.
            if (task.end != Ticks{} && begin == Ticks{}) begin = task.begin;
            if (task.end != Ticks{}) end = task.end;
            if (!task.is_last_of_op) continue;
            const DeviceOp op{.site = task.site,
                              .queue = queue_of(task.stream),
                              .launch = {launch.origin.step, launch.origin.tid, first->queued},
                              .submit = first->queued,
                              .begin = begin,
                              .end = end,
                              .shape = {.bytes = task.bytes, .flops = task.flops}};
            begin != Ticks{} ? pertoken_private_record_device_ops(&op, 1) : pertoken_private_lose(Loss::missed_op, 1);
            first = nullptr;
            begin = {};
        }
    }
}

void finish_part(Launch& launch) {
    if (__atomic_sub_fetch(&launch.unfinished, 1, __ATOMIC_ACQ_REL) != 0) return;
    record_ops(launch);
    const LaunchesLock lock;
    Launch** link = &unrecorded;
    while (*link != nullptr && *link != &launch) link = &(*link)->next_unrecorded;
    if (*link != nullptr) *link = launch.next_unrecorded;
    pertoken_private_queue_pending_since(first_queue, unrecorded != nullptr ? unrecorded->origin.at : nothing_pending);
}

void let_go(Launch* launch) {
    if (__atomic_sub_fetch(&launch->holders, 1, __ATOMIC_ACQ_REL) != 0) return;
    while (Chunk* chunk = launch->first) {
        launch->first = chunk->next;
        std::free(chunk);
    }
    std::free(launch);
}

void finish(Task& task) {
    if (task.has_finished) return;
    task.has_finished = true;
    finish_part(*task.launch);
}

void invoke_task(const StdFunction* self) {
    Task& task = *static_cast<Task*>(self->data[0]);
    if (task.has_finished) return task.inner.invoke(&task.inner);
    task.begin = ticks_now();
    task.inner.invoke(&task.inner);
    task.end = ticks_now();
    finish(task);
}

bool manage_task(StdFunction* target, const StdFunction* source, StdFunction::Operation operation) {
    Task& task = *static_cast<Task*>(source->data[0]);
    if (operation == StdFunction::Operation::clone) {
        __atomic_add_fetch(&task.copies, 1, __ATOMIC_RELAXED);
        target->data = source->data;
    } else if (operation != StdFunction::Operation::destroy) {
        return task.inner.manage(target, &task.inner, operation);
    } else if (__atomic_sub_fetch(&task.copies, 1, __ATOMIC_ACQ_REL) == 0) {
        task.inner.manage(&task.inner, &task.inner, operation);
        finish(task);
        let_go(task.launch);
    }
    return false;
}

Launch* make_launch(uint32_t stream) {
    void* memory = std::malloc(sizeof(Launch));
    if (memory == nullptr) return nullptr;
    const LaunchesLock lock;
    auto* launch = new (memory) Launch{.origin = pertoken_private_origin(), .unfinished = 1, .holders = 1};
    queue_of(lock, stream);
    if (unrecorded == nullptr) pertoken_private_queue_pending_since(first_queue, launch->origin.at);
    Launch** link = &unrecorded;
    while (*link != nullptr) link = &(*link)->next_unrecorded;
    *link = launch;
    return launch;
}

/// Null if memory ran out.
Task* add_task(uint32_t stream) {
    const KeepErrno kept;
    if (launching.launch == nullptr) launching.launch = make_launch(stream);
    Launch* launch = launching.launch;
    if (launch == nullptr) return nullptr;
    if (launch->last == nullptr || launch->last->used == launch->last->tasks.size()) {
        auto* chunk = static_cast<Chunk*>(std::malloc(sizeof(Chunk)));
        if (chunk == nullptr) return nullptr;
        chunk->next = nullptr;
        chunk->used = 0;
        (launch->last != nullptr ? launch->last->next : launch->first) = chunk;
        launch->last = chunk;
    }
    __atomic_add_fetch(&launch->unfinished, 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(&launch->holders, 1, __ATOMIC_RELAXED);
    return &launch->last->tasks[launch->last->used++];
}

void end_op(pertoken_site site) {
    launching.unnamed->site = site;
    launching.unnamed->is_last_of_op = true;
    launching.unnamed = nullptr;
}

/// On its first use, a fused primitive runs the system's compiler before it queues anything.
void note_compiling() {
    constexpr int64_t shortest_ns = 20'000'000;
    const HostClock clock = pertoken_private_host_clock();
    if (clock.to_ns(launching.queued) - clock.to_ns(launching.launched) < shortest_ns) return;
    const SiteFields site{.line = Line::encode, .name = "compile kernel"};
    const Interval interval{
        .site = pertoken_private_site_register(&site), .begin = launching.launched, .end = launching.queued};
    pertoken_private_record_interval(&interval);
}

/// Others, such as Gather, may read only a part of their inputs.
void size_product(const Array::Description& result, Task& task) {
    const std::span<const Array> inputs = result.inputs.items();
    if (inputs.empty() || inputs.front().description->shape.items().empty()) return;
    task.bytes = result.size * result.item_bytes;
    for (const Array& input : inputs) task.bytes += input.description->stored_size * input.description->item_bytes;
    task.flops = 2 * result.size * static_cast<uint64_t>(inputs.front().description->shape.items().back());
}

}  // namespace

void begin_launching() {
    end_launching();
    launching.is_timed = pertoken_private_times_ops();
    launching.launched = ticks_now();
}

void end_launching() {
    // Arrays that are being differentiated stay in their graph.
    if (launching.unnamed != nullptr) end_op(site_named("(unnamed)"));
    Launch* launch = launching.launch;
    launching = {};
    if (launch == nullptr) return;
    finish_part(*launch);
    let_go(launch);
}

void on_task_queued(uint32_t stream, StdFunction& task) {
    if (!launching.is_timed || task.manage == nullptr) return;
    if (launching.unnamed != nullptr && launching.unnamed->stream != stream) end_op(site_named("(unnamed)"));
    Task* timed = add_task(stream);
    if (timed == nullptr) return pertoken_private_lose(Loss::missed_op, 1);
    *timed = {.inner = task, .launch = launching.launch, .copies = 1, .queued = ticks_now(), .stream = stream};
    if (launching.unnamed == nullptr) launching.queued = timed->queued;
    launching.unnamed = timed;
    task = {{timed, nullptr}, manage_task, invoke_task};
}

void on_primitive_launched(const Array& array) {
    if (launching.unnamed == nullptr || array.description->primitive == nullptr) return;
    const Primitive* primitive = array.description->primitive;
    const std::string_view name = primitive->methods->name(primitive);
    if (name == "Matmul" || name == "AddMM" || name == "QuantizedMatmul")
        size_product(*array.description, *launching.unnamed);
    pertoken_count(PERTOKEN_COUNT_DISPATCHES, 1);
    if (name.starts_with("Compiled")) note_compiling();
    end_op(site_named(name));
    launching.launched = ticks_now();
}

void forget_launches() {
    launches_mutex.reset_in_child();
    unrecorded = nullptr;
    launching = {};
}

}  // namespace ptk::mlx
