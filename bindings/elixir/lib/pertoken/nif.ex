defmodule Pertoken.Nif do
  @moduledoc false
  # c_src/nif.cpp lists these, and where each runs.

  @compile {:autoload, false}
  @on_load :load

  @functions [
    version: 0,
    enabled: 0,
    set_enabled: 1,
    share: 0,
    name_find: 3,
    name_register: 3,
    lane_create: 2,
    lane_set: 3,
    lane_set_group: 3,
    step_begin: 4,
    step_end: 1,
    step_set_tokens: 3,
    step_counts: 1,
    request_begin: 2,
    request_join: 2,
    request_add_tokens: 2,
    request_set_slot: 2,
    request_set_prompt: 4,
    request_preempt: 1,
    request_end: 2,
    span_begin: 4,
    span_end: 1,
    count: 3,
    counts_read: 0,
    counts_reset: 0,
    counts_summary: 1,
    counter_register: 5,
    gauge_register: 5,
    histogram_register: 5,
    counter_add: 2,
    counter_value: 1,
    counter_reset: 1,
    gauge_set: 2,
    gauge_add: 2,
    gauge_value: 1,
    histogram_record: 2,
    histogram_snapshot: 1,
    decision_record: 4,
    snapshot_take: 0,
    snapshot_subtract: 2,
    snapshot_json: 1,
    snapshot_prometheus: 1,
    read_tracker_register: 3,
    read_tracker_use: 6,
    read_tracker_snapshot: 1,
    ticket_create: 7,
    ticket_status: 1,
    ticket_begin: 1,
    ticket_finish: 2,
    ticket_state: 1,
    ticket_watch: 1,
    ticket_waited: 3,
    ticket_unwatch: 1,
    profile: 1,
    queue_create: 2,
    queue_submitted: 2,
    queue_report: 2
  ]

  def functions, do: @functions

  defp load, do: :erlang.load_nif(:filename.join(:code.priv_dir(:pertoken), ~c"pertoken_nif"), 0)

  for {name, arity} <- @functions do
    def unquote(name)(unquote_splicing(List.duplicate(Macro.var(:_, nil), arity))), do: :erlang.nif_error(:not_loaded)
  end
end
