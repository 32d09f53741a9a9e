#include "ggml/nodes/graph_run.hpp"

#include <algorithm>
#include <bit>
#include <pertoken/pertoken.hpp>

#include "common/once.hpp"
#include "core/own_work.hpp"
#include "ggml/engine.hpp"
#include "ggml/nodes/device_ops.hpp"
#include "ggml/nodes/node_facts.hpp"
#include "ggml/nodes/progress.hpp"
#include "ggml/settings.hpp"

namespace ptk::ggml {
namespace {

constinit uint64_t graph_generation = 0;
/// Once they have, the callback's times are not needed.
constinit bool hooks_saw_nodes = false;

enum class Missed : uint8_t { all, fused, other_back_end };

void report_missed(uint64_t nodes, Missed why) {
    constexpr std::array notes{
        "This build of ggml hides the CPU back end's per-node hooks (it was linked with -Bsymbolic, hidden visibility "
        "or link-time optimisation), and its nodes could not be told apart in another way, so each graph is timed as "
        "one op. For per-op times, update pertoken or use a plain shared build.",
        "This build of ggml runs some nodes in a way that the probe does not know, probably a new fusion. Their time "
        "is in the op before them, marked +(unseen). A newer pertoken may know them.",
        "This build of ggml hides the parts of a graph that run on BLAS (it was linked with -Bsymbolic or link-time "
        "optimisation). Their time is in the op before them, marked +(unseen). A plain shared build shows them."};
    static constinit std::array<probe::Once, notes.size()> said{};
    if (nodes == 0) return;
    pertoken_private_lose(Loss::missed_node, nodes);
    if (said[index_of(why)].first()) pertoken_detail_note(notes[index_of(why)]);
}

/// These have done the work by the time they return. Any other has only queued it, for a device's probe to time.
bool runs_at_once(std::string_view backend) {
    return backend == "CPU" || backend == "BLAS" || backend == "ZenDNN" || backend == "zDNN";
}

/// Only llama.cpp is known to leave a graph alone between one allocation and the next.
GraphKey generation_key() { return {CallScope::inside(Call::decode) ? load_relaxed(graph_generation) : 0}; }

void count_split(uint64_t ops) {
    pertoken::count(pertoken::Count::commits);
    pertoken::count(pertoken::Count::dispatches, ops);
}

void record_plan(const Ticks* begins, size_t count, Ticks end, const uint8_t* barrier_shares = nullptr) {
    const GraphPlan& plan = thread_state.plan;
    const NodeSeries series{plan.sites().data(),  begins,        count, end, plan.shapes().data(),
                            plan.shapes().size(), barrier_shares};
    if (!thread_state.log.timed || count == 0) return;
    pertoken_private_record_nodes(&series);
    // This lies within the engine's launch, and must not pass for its encoding.
    pertoken_span_since(PERTOKEN_SITE(host, PERTOKEN_OWN_WORK).handle(), {raw(end)}, {});
}

}  // namespace

uint64_t hash_node(uint64_t hash, const Tensor& node) {
    const auto mix = [&hash](auto word) {
        hash = (std::rotl(hash, 23) ^ static_cast<uint64_t>(word)) * 0x9e3779b97f4a7c15;
    };
    const auto mix_size = [&mix](const Tensor& tensor) {
        const auto extent = std::bit_cast<std::array<uint64_t, 4>>(tensor.extent);
        mix(extent[0] ^ std::rotl(extent[1], 24) ^ std::rotl(extent[2], 44) ^ std::rotl(extent[3], 56));
        mix(tensor.type);
    };
    mix(uint64_t{static_cast<uint32_t>(node.op)} << 32 | static_cast<uint32_t>(node.op_parameters[0]));
    mix_size(node);
    const auto name = std::bit_cast<std::array<uint64_t, 8>>(node.name_bytes);
    mix(name[0] ^ std::rotl(name[1], 17) ^ std::rotl(name[2], 37));
    for (const Tensor* source : std::span{node.sources}.first<2>()) {
        if (source != nullptr) mix_size(*source);
    }
    // A graph may be built anew for each token, but its weights stay where they are.
    if (is_product(node) && node.sources[0]->op == 0) mix(reinterpret_cast<uintptr_t>(node.sources[0]));
    return hash;
}

void note_graph_changed() { __atomic_add_fetch(&graph_generation, 1, __ATOMIC_RELAXED); }

GraphRun::GraphRun(Graph* graph, Backend* backend, Scheduler* scheduler)
    : backend_(backend), scheduler_(scheduler), nodes_(engine::nodes_of(graph)) {
    ThreadState& state = thread_state;
    const bool has_room = state.seen.reserve(nodes_.size()) && state.begins.reserve(nodes_.size()) &&
                          state.first_barriers.reserve(nodes_.size());
    // Few ops have more than two barriers, and many nodes are no op.
    const size_t most_exits = std::min<size_t>(4 * nodes_.size(), most_barriers);
    const bool wants_ends = !load_relaxed(hooks_saw_nodes) && state.ends.reserve(nodes_.size());
    const bool timed = pertoken_private_times_ops();
    const bool has_exits = timed && has_room && state.exits.reserve(most_exits);
    state.log = {.nodes = state.seen.data(),
                 .begins = state.begins.data(),
                 .capacity = has_room ? static_cast<uint32_t>(nodes_.size()) : 0,
                 .first_barriers = state.first_barriers.data(),
                 .exits = has_exits ? state.exits.data() : nullptr,
                 .most_exits = has_exits ? static_cast<uint32_t>(most_exits) : 0,
                 .timed = timed,
                 .experts = wants_experts(),
                 .cpu_counter = state.log.cpu_counter,
                 .hashes = !CallScope::inside(Call::decode),
                 .ends = wants_ends ? state.ends.data() : nullptr};
    offer_graph(nodes_);
    if (progress.is_wanted) begin_graph_progress(nodes_);
    begin_ = ticks_now();
}

/// Of a whole graph, that of its first node on a device, if it has one.
std::string_view GraphRun::backend_name() const {
    if (scheduler_ == nullptr) return backend_ != nullptr ? engine::text(engine::backend_name(backend_)) : "CPU";
    for (const Tensor* node : engine::split_count(scheduler_) > 1 ? nodes_ : nodes_.first(!nodes_.empty())) {
        Backend* backend = engine::backend_of(scheduler_, node);
        const std::string_view name = backend != nullptr ? engine::text(engine::backend_name(backend)) : "CPU";
        if (!runs_at_once(name)) return name;
    }
    return "CPU";
}

void GraphRun::finish() {
    NodeLog& log = thread_state.log;
    const Ticks end = log.end != Ticks{} ? log.end : ticks_now();
    log.capacity = 0;
    offer_graph({});
    if (progress.is_wanted && log.size != 0) advance_progress(nullptr);
    progress.ahead = {};
    const bool seen = finish_seen(end);
    log.most_exits = 0;
    if (seen) return;
    const std::string_view backend = backend_name();
    if (!runs_at_once(backend)) return note_device(backend);
    if (!finish_replayed(end)) finish_unseen(backend, end);
}

/// Null if they were not measured.
const uint8_t* GraphRun::barrier_shares(Ticks end) const {
    ThreadState& state = thread_state;
    const NodeLog& log = state.log;
    if (log.barriers > log.most_exits || !state.barrier_waits.reserve(log.barriers) ||
        !state.barrier_shares.reserve(log.size)) {
        return nullptr;
    }
    const BarrierLog barriers{state.arrivals,     begin_, {log.exits, log.barriers}, {log.begins, log.size},
                              log.first_barriers, end};
    const bool found = find_barrier_shares(barriers, state.barrier_waits.data(), state.barrier_shares.data());
    return found ? state.barrier_shares.data() : nullptr;
}

bool GraphRun::finish_seen(Ticks end) const {
    const NodeLog& log = thread_state.log;
    if (log.size <= log.end_count / 2) return false;
    if (log.ends != nullptr) store_relaxed(hooks_saw_nodes, true);
    count_split(log.size);
    pertoken::count(pertoken::Count::barriers, log.barriers);
    const GraphKey key = log.hashes ? GraphKey{log.hash, true} : generation_key();
    if (thread_state.plan.describe(nodes_, {log.nodes, log.size}, key)) {
        report_missed(thread_state.plan.missed(), Missed::fused);
        record_plan(log.begins, log.size, end, barrier_shares(end));
    } else {
        pertoken_private_lose(Loss::table_full, log.size);
    }
    return true;
}

bool GraphRun::finish_replayed(Ticks end) const {
    ThreadState& state = thread_state;
    const NodeLog& log = state.log;
    Scheduler* shared = scheduler_ != nullptr && engine::split_count(scheduler_) > 1 ? scheduler_ : nullptr;
    const GraphKey key = generation_key();
    if (log.end_count == 0 || !state.replay.find(nodes_, log.end_count, shared, key)) return false;
    if (!state.plan.describe(nodes_, state.replay.ops(), key)) return false;
    count_split(log.end_count);
    report_missed(state.plan.missed(), Missed::other_back_end);
    std::copy(log.ends, log.ends + log.end_count - 1, log.begins + 1);
    // Nothing marks where these began, and the time before them is not theirs. They are counted with no length.
    for (const uint32_t start : state.replay.starts()) log.begins[start] = log.ends[start];
    record_plan(log.begins, log.end_count, end);
    return true;
}

void GraphRun::finish_unseen(std::string_view backend, Ticks end) const {
    const auto running = static_cast<uint64_t>(
        std::count_if(nodes_.begin(), nodes_.end(), [](const Tensor* node) { return !does_nothing(*node); }));
    if (running == 0) return;
    if (backend == "CPU") report_missed(running, Missed::all);
    count_split(running);
    if (!thread_state.log.timed) return;
    if (!thread_state.plan.describe_whole(nodes_, backend)) return pertoken_private_lose(Loss::table_full, running);
    record_plan(&begin_, 1, end);
}

}  // namespace ptk::ggml
