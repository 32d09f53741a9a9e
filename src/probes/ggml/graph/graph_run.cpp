#include "ggml/graph/graph_run.hpp"

#include <algorithm>
#include <pertoken/pertoken.hpp>

#include "core/own_work.hpp"
#include "ggml/engine.hpp"
#include "ggml/graph/device_ops.hpp"
#include "ggml/graph/node_facts.hpp"
#include "ggml/llama/lane_settings.hpp"

namespace ptk::ggml {
namespace {

constinit uint64_t graph_generation = 0;

void report_missed(uint64_t nodes, bool all) {
    static constinit std::array<Once, 2> said{};
    pertoken_private_lose(Loss::missed_node, nodes);
    if (!said[all].first()) return;
    pertoken_detail_note(
        all ? "This build of ggml hides the CPU back end's per-node hooks (it was linked with -Bsymbolic, hidden "
              "visibility or link-time optimisation), so each graph is timed as one op. For per-op times, use a build "
              "without those, such as conda-forge's."
            : "This build of ggml runs some nodes in a way that the probe does not know, probably a new fusion. Their "
              "time is in the op before them, marked +(unseen). A newer pertoken may know them.");
}

}  // namespace

void note_graph_changed() { __atomic_add_fetch(&graph_generation, 1, __ATOMIC_RELAXED); }

GraphRun::GraphRun(Backend* backend, Graph* graph)
    : backend_(backend), nodes_(engine::nodes(graph), static_cast<size_t>(engine::node_count(graph))) {
    ThreadState& state = thread_state;
    const bool has_room = state.seen.reserve(nodes_.size()) && state.begins.reserve(nodes_.size());
    state.log = {.nodes = state.seen.data(),
                 .begins = state.begins.data(),
                 .capacity = has_room ? static_cast<uint32_t>(nodes_.size()) : 0,
                 .timed = pertoken_private_times_ops(),
                 .experts = wants_experts(),
                 .cpu_counter = state.log.cpu_counter};
    offer_graph(nodes_);
    begin_ = ticks_now();
}

void GraphRun::record(Ticks end, size_t count, const Ticks* begins) const {
    const GraphPlan& plan = thread_state.plan;
    const NodeSeries series{plan.sites().data(), begins, count, end, plan.shapes().data(), plan.shapes().size()};
    if (!thread_state.log.timed || count == 0) return;
    pertoken_private_record_nodes(&series);
    // This lies within the engine's launch, and must not pass for its encoding.
    pertoken_span_since(PERTOKEN_SITE(host, PERTOKEN_OWN_WORK).handle(), {raw(end)}, {});
}

void GraphRun::finish() {
    ThreadState& state = thread_state;
    NodeLog& log = state.log;
    const Ticks end = log.end != Ticks{} ? log.end : ticks_now();
    log.capacity = 0;
    offer_graph({});
    if (log.size == 0) return finish_unseen(end);

    pertoken::count(pertoken::Count::commits);
    pertoken::count(pertoken::Count::dispatches, log.size);
    pertoken::count(pertoken::Count::barriers, log.barriers);
    // Only llama.cpp is known to leave a graph alone between one allocation and the next.
    const uint64_t generation = CallScope::inside(Call::decode) ? load_relaxed(graph_generation) : 0;
    if (!state.plan.describe(nodes_, {log.nodes, log.size}, generation)) {
        return pertoken_private_lose(Loss::table_full, log.size);
    }
    if (state.plan.missed() != 0) report_missed(state.plan.missed(), false);
    record(end, log.size, log.begins);
}

void GraphRun::finish_unseen(Ticks end) const {
    const auto running = static_cast<uint64_t>(
        std::count_if(nodes_.begin(), nodes_.end(), [](const Tensor* node) { return !does_nothing(*node); }));
    if (running == 0) return;
    const char* named = backend_ != nullptr ? engine::backend_name(backend_) : nullptr;
    const std::string_view backend = named != nullptr ? named : "CPU";
    // These have done the work by the time they return. Any other has only queued it, for a device's probe to time.
    if (backend != "CPU" && backend != "BLAS" && backend != "ZenDNN" && backend != "zDNN") {
        thread_state.graph_on_device = true;
        return note_device(backend);
    }
    if (backend == "CPU") report_missed(running, true);
    pertoken::count(pertoken::Count::commits);
    pertoken::count(pertoken::Count::dispatches, running);
    if (!thread_state.log.timed) return;
    if (!thread_state.plan.describe_whole(nodes_, backend)) return pertoken_private_lose(Loss::table_full, running);
    record(end, 1, &begin_);
}

}  // namespace ptk::ggml
