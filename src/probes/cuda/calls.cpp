#include "cuda/calls.hpp"

#include <pthread.h>

#include "core/base/atomics.hpp"
#include "core/devices/cuda_names.hpp"
#include "core/platform/host_state.hpp"
#include "cuda/cupti.hpp"
#include "cuda/inbox.hpp"
#include "cuda/reporter.hpp"

namespace ptk::cuda {
namespace {

enum class Effect : uint8_t { none, allocates, begins_capture, ends_capture, ends_context };

struct Call {
    pertoken_site site;
    Expect expect;
    Effect effect;
    bool waits;
};

/// Indexed by callback id. CUDA 13 has under a thousand ids each for the driver and the runtime.
using Calls = std::array<Call, 4096>;
constinit Calls driver_calls{};
constinit Calls runtime_calls{};

constinit const GraphBridge* graphs = nullptr;

/// While any stream is being captured, a launch may only add a node to a graph.
constinit int captures = 0;
constinit bool has_stopped = false;
/// A forked child cannot use CUDA, and may have inherited the probe's locks while they were held.
constinit bool is_forked_child = false;

/// The outermost call of a thread. The runtime's calls contain the driver's.
struct OpenCall {
    int depth;
    pertoken_span span;
    Origin origin;
    bool ignored;  ///< the engine hands in its own timestamps, so this would be reported twice
    bool timed;
    uint32_t correlation;
    uint32_t last_correlation;
    const char* symbol;  ///< of the kernel that it launches
};
constinit thread_local OpenCall open_call{};

Call describe(std::string_view name) {
    const auto has = [name](std::string_view part) { return name.find(part) != std::string_view::npos; };
    if (has("StreamBeginCapture")) return {.effect = Effect::begins_capture};
    if (has("StreamEndCapture")) return {.effect = Effect::ends_capture};
    if (has("DeviceReset") || has("CtxDestroy") || has("PrimaryCtxReset") || has("PrimaryCtxRelease")) {
        return {.effect = Effect::ends_context};
    }
    const CallMeaning meaning = meaning_of_call(name);
    if (meaning.line == Line::host) return {};
    const SiteFields site{.line = meaning.line, .name = name};
    Call call{.site = pertoken_private_site_register(&site), .waits = meaning.line == Line::sync};
    if (meaning.allocates) call.effect = Effect::allocates;
    if (meaning.copies) call.expect = Expect::copy;
    if (meaning.launches) call.expect = has("Graph") ? Expect::graph : Expect::kernel;
    return call;
}

void follow_domain(abi::Subscriber subscriber, abi::Domain domain, Calls& calls) {
    for (uint32_t id = 1; id < calls.size(); ++id) {
        const char* name = nullptr;
        if (cupti.cuptiGetCallbackName(domain, id, &name) != abi::Result::success || name == nullptr) continue;
        const Call& call = calls[id] = describe(without_version(name));
        if (call.site.id != 0 || call.effect != Effect::none) cupti.cuptiEnableCallback(1, subscriber, domain, id);
    }
}

void enter(const Call& call, uint32_t correlation, const char* symbol) {
    OpenCall& open = open_call;
    if (open.depth++ == 0) {
        // Flush first, since CUPTI may discard a context's records along with the context.
        if (call.effect == Effect::ends_context && is_reporting()) cupti.cuptiActivityFlushAll(0);
        open.correlation = open.last_correlation = correlation;
        open.symbol = nullptr;
        open.timed = pertoken_private_times_ops();
        open.ignored = pertoken_private_engine_times_ops();
        open.span = open.ignored ? pertoken_span{} : pertoken_span_begin(call.site);
        open.origin = pertoken_private_origin();
    } else if (call.expect != Expect::nothing && correlation != open.last_correlation && !open.ignored &&
               is_reporting()) {
        open.last_correlation = correlation;
        post_launch({.correlation = correlation, .outer_correlation = open.correlation, .origin = open.origin});
    }
    // CUPTI fills this in only for a kernel's launch.
    if (call.expect == Expect::kernel && symbol != nullptr) open.symbol = symbol;
}

/// For a launch that CUPTI will not report. If it never traced, the report simply has no ops. If it stopped part way,
/// later steps must be marked as untimed.
void report_untraced(const OpenCall& open) {
    if (!load_relaxed(has_stopped) || !open.timed) return;
    pertoken_private_lose(Loss::missed_op, 1);
    pertoken_private_record_untimed(&open.origin);
}

void launched(const Call& call, const OpenCall& open) {
    const bool certain = load_relaxed(captures) <= 0;
    const bool counted = certain && call.expect == Expect::kernel;
    if (certain) pertoken_count(PERTOKEN_COUNT_COMMITS, 1);
    if (counted) pertoken_count(PERTOKEN_COUNT_DISPATCHES, 1);
    if (!is_reporting()) return report_untraced(open);
    const bool is_tied = graphs != nullptr && call.expect == Expect::kernel;
    const GraphOp op = is_tied && (open.timed || !certain) ? graphs->next_launch() : GraphOp{};
    if (is_tied && !certain) add_to_capture(open.symbol, op);
    post_launch(
        {.correlation = open.correlation,
         .origin = open.origin,
         .submit = ticks_now(),
         .expect = certain ? call.expect : Expect::nothing,
         .timed = open.timed,
         .counted = counted,
         .waited = call.waits,
         .op = op,
         .capture = graphs != nullptr && call.expect == Expect::graph ? capture_of(graphs->graph_key()) : Capture{}});
}

void leave(const Call& call, bool succeeded) {
    OpenCall& open = open_call;
    // The call in which CUDA starts up was entered before the probe was loaded.
    if (open.depth == 0 || --open.depth != 0) return;
    const bool counts = succeeded && !open.ignored;
    if (counts && call.expect != Expect::nothing && PERTOKEN_ON()) launched(call, open);
    pertoken_span_end(open.span);
    if (counts && call.effect == Effect::allocates) pertoken_count(PERTOKEN_COUNT_COLD_ALLOCS, 1);
    if (succeeded && call.effect == Effect::begins_capture) {
        __atomic_add_fetch(&captures, 1, __ATOMIC_RELAXED);
        begin_capture();
    }
    // A capture that went wrong is ended by a call that fails.
    if (call.effect == Effect::ends_capture && load_relaxed(captures) > 0) {
        __atomic_sub_fetch(&captures, 1, __ATOMIC_RELAXED);
        end_capture(graphs != nullptr ? graphs->graph_key() : 0);
    }
}

void on_fatal_error(const abi::StateData& state) {
    store_relaxed(has_stopped, is_reporting() || load_relaxed(has_stopped));
    stop_expecting_records();
    note({"CUPTI stopped with ", text_of(state.result), ", and CUDA's work from then on is not recorded. ",
          state.message != nullptr ? state.message : ""});
}

}  // namespace

void follow_calls(abi::Subscriber subscriber) {
    pertoken_private_declare_measured(bit_of(Line::alloc) | bit_of(Line::encode) | bit_of(Line::sync),
                                      bit_of(PERTOKEN_COUNT_DISPATCHES) | bit_of(PERTOKEN_COUNT_COMMITS) |
                                          bit_of(PERTOKEN_COUNT_COLD_ALLOCS) | bit_of(PERTOKEN_COUNT_SYNC_WAITS) |
                                          bit_of(PERTOKEN_COUNT_SYNC_WAIT_NS));
    graphs = find_graph_bridge();
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
    follow_domain(subscriber, abi::Domain::driver, driver_calls);
    follow_domain(subscriber, abi::Domain::runtime, runtime_calls);
    // Older releases of CUPTI refuse this callback, and then their fatal errors go unreported.
    cupti.cuptiEnableCallback(1, subscriber, abi::Domain::state, abi::fatal_error_callback);
}

void on_callback(void*, abi::Domain domain, uint32_t id, const void* data) {
    if (domain == abi::Domain::state) return on_fatal_error(*static_cast<const abi::StateData*>(data));
    const Calls& calls = domain == abi::Domain::driver ? driver_calls : runtime_calls;
    if (id >= calls.size() || is_forked_child) return;
    const KeepErrno kept;
    const auto& call = *static_cast<const abi::CallData*>(data);
    if (call.site == abi::Site::enter) {
        enter(calls[id], call.correlation, call.symbol);
    } else {
        leave(calls[id], call.result == nullptr || *call.result == 0);
    }
}

}  // namespace ptk::cuda
