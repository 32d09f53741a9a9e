# Calls every native function with seeded mixes of good and bad terms. Each call must return, or raise ArgumentError.
alias Pertoken.Nif

:rand.seed(:exsss, 1)
{:ok, tracker} = Nif.read_tracker_register("tracker", 2, [])
queue = Nif.queue_create("device", "queue")

metrics =
  for register <- [:counter_register, :gauge_register, :histogram_register],
      do: apply(Nif, register, ["", "", "", [], []])

handles = fn ->
  [
    nil,
    make_ref(),
    tracker,
    queue,
    Nif.lane_create("model", 0),
    Nif.step_begin(nil, 1, 1, 1),
    Nif.request_begin(nil, 0)
  ] ++
    [Nif.span_begin(nil, nil, 8, 1), Nif.ticket_create(nil, tracker, 0, 0, 0, 1, 1), Nif.snapshot_take().ref] ++
    [Nif.queue_submitted(nil, queue) | Keyword.values(metrics)]
end

numbers = [0, 1, 2, 4, 9, 63, 64, -1, -2, 2 ** 31 - 1, 2 ** 32 - 1, 2 ** 63 - 1, -(2 ** 63), 2 ** 64 - 1, 2 ** 64]
texts = ["", "a", <<0, 255>>, String.duplicate("\0", 5000)]

lists = [
  [],
  [1, 2],
  [0.5],
  ["a", "a"],
  [{"a", "b"}],
  [{"a"}],
  [1 | 2],
  Enum.to_list(1..100),
  List.duplicate({"a", "b"}, 17)
]

buffers =
  for n <- [0, 1, 2 ** 63, 2 ** 64 - 1], period <- [-1.0, 1.0, 1.0e300] do
    {["a"], [1, n], period, 99, n, n, -5, [n], []}
  end

others = [true, 1.0e308, -0.0, :atom, self(), %{}, {}, <<1::3>>]

for {name, arity} <- Nif.functions(), name not in [:set_enabled, :share], arity > 0 do
  groups = [handles.(), numbers, texts, lists, buffers, others]

  call = fn arguments ->
    try do
      apply(Nif, name, arguments)
      true
    rescue
      ArgumentError -> false
    end
  end

  # Chance alone would rarely get past the types, so first find a call that does, then vary one argument at a time.
  typical = Stream.repeatedly(fn -> for _ <- 1..arity, do: Enum.random([nil, 0, "a", [], hd(buffers), true, 0.0]) end)
  known = %{ticket_create: [nil, tracker, 0, 0, 0, 0, 0], read_tracker_use: [nil, tracker, 0, 0, 0, true]}
  known = Enum.into([:counter_register, :gauge_register, :histogram_register], known, &{&1, ["#{&1}", "", "", [], []]})
  accepted = known[name] || typical |> Stream.take(100_000) |> Enum.find(call) || raise "#{name} took no arguments"

  for first <- [hd(accepted) | hd(groups)], index <- 0..(arity - 1), term <- Enum.concat(groups) do
    accepted |> List.replace_at(0, first) |> List.replace_at(index, term) |> call.()
  end
end

Nif.snapshot_prometheus(Nif.snapshot_take().ref)
:erlang.garbage_collect()
IO.puts("survived")
