// The functions of Pertoken.Nif, and where each runs.
#include <erl_driver.h>

#include <cerrno>

#include "counts.hpp"
#include "devices.hpp"
#include "first_use.hpp"
#include "metrics.hpp"
#include "names.hpp"
#include "reads.hpp"
#include "spans.hpp"

namespace ptk::nif {
namespace {

Term share(ErlNifEnv* env) {
    if (pertoken_share() == PERTOKEN_OK) return ok(env);
    const char* reason = erl_errno_id(errno);
    return tuple(env, atom(env, "error"), atom(env, reason));
}

constinit ErlNifFunc functions[] = {
    entry<pertoken_version>("version"),
    entry<pertoken_enabled>("enabled"),
    entry<pertoken_set_enabled>("set_enabled"),
    entry<share>("share", waits),
    entry<name_find>("name_find"),
    entry<name_register>("name_register", waits),

    entry<pertoken_lane_create>("lane_create", waits),
    entry<pertoken_lane_set>("lane_set", waits),
    entry<pertoken_lane_set_group>("lane_set_group", waits),
    guarded<step_begin, while_off>("step_begin"),
    guarded<step_end, while_off>("step_end"),
    guarded<step_set_tokens, while_off>("step_set_tokens"),
    entry<step_counts>("step_counts"),
    guarded<request_begin, while_off>("request_begin"),
    guarded<request_join, while_off>("request_join"),
    guarded<request_add_tokens, while_off>("request_add_tokens"),
    guarded<request_set_slot, while_off>("request_set_slot"),
    guarded<request_set_prompt, while_off>("request_set_prompt"),
    guarded<request_preempt, while_off>("request_preempt"),
    guarded<request_end, while_off>("request_end"),
    guarded<span_begin, with_ring>("span_begin"),
    guarded<span_end, with_ring>("span_end"),
    guarded<count, with_ring>("count"),
    entry<counts_read>("counts_read"),
    entry<pertoken_counts_reset>("counts_reset"),
    entry<counts_summary>("counts_summary"),

    entry<metric_register<pertoken_counter, pertoken_counter_register>>("counter_register", waits),
    entry<metric_register<pertoken_gauge, pertoken_gauge_register>>("gauge_register", waits),
    entry<metric_register<pertoken_histogram, pertoken_histogram_register>>("histogram_register", waits),
    guarded<pertoken_counter_add, with_slots>("counter_add"),
    entry<pertoken_counter_value>("counter_value"),
    entry<pertoken_counter_reset>("counter_reset"),
    entry<pertoken_gauge_set>("gauge_set"),
    entry<pertoken_gauge_add>("gauge_add"),
    entry<pertoken_gauge_value>("gauge_value"),
    guarded<pertoken_histogram_record, with_block>("histogram_record"),
    entry<histogram_snapshot>("histogram_snapshot", computes),
    entry<decision_record>("decision_record", waits),
    entry<snapshot_take>("snapshot_take", computes),
    entry<snapshot_subtract>("snapshot_subtract", computes),
    entry<snapshot_text<pertoken_snapshot_json>>("snapshot_json", computes),
    entry<snapshot_text<pertoken_snapshot_prometheus>>("snapshot_prometheus", computes),

    entry<read_tracker_register>("read_tracker_register", waits),
    guarded<read_tracker_use, with_ring>("read_tracker_use"),
    entry<read_tracker_snapshot>("read_tracker_snapshot", computes),
    guarded<ticket_create, never>("ticket_create"),
    entry<ticket_status>("ticket_status"),
    entry<ticket_begin>("ticket_begin"),
    guarded<ticket_finish, never>("ticket_finish"),
    entry<ticket_state>("ticket_state"),
    entry<ticket_watch>("ticket_watch"),
    guarded<ticket_waited, with_ring>("ticket_waited"),
    entry<ticket_unwatch>("ticket_unwatch"),

    entry<profile>("profile", computes),
    entry<pertoken_queue_create>("queue_create", waits),
    guarded<queue_submitted, while_off>("queue_submitted"),
    entry<queue_report>("queue_report", waits),
};

int load(ErlNifEnv* env, void** /*state*/, ERL_NIF_TERM /*info*/) {
    const bool opened =
        open_resources<pertoken_lane, pertoken_counter, pertoken_gauge, pertoken_histogram, pertoken_read_tracker,
                       pertoken_queue, Step, Request, Span, Snapshot, Ticket, Submission>(env);
    return opened ? 0 : 1;
}

int upgrade(ErlNifEnv* env, void** state, void** /*old_state*/, ERL_NIF_TERM info) { return load(env, state, info); }

}  // namespace
}  // namespace ptk::nif

using ptk::nif::functions;

ERL_NIF_INIT(Elixir.Pertoken.Nif, functions, ptk::nif::load, nullptr, ptk::nif::upgrade, nullptr)
