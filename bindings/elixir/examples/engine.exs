# A toy engine. Try `pertoken run -- mix run examples/engine.exs`.
alias Pertoken.{Buffer, Counter, Histogram, Lane, Queue, ReadTracker, Request, Ticket}

lane = Lane.new("toy-elixir")
Lane.set(lane, :schedulers, System.schedulers_online())
{:ok, fusions} = Counter.register("planner_fusions")
{:ok, tiles} = Histogram.register("autotune_tile_size")
{:ok, experts} = ReadTracker.register("experts", 1)
queue = Queue.new("toy device", "compute")
work = fn rounds -> Enum.reduce(1..rounds, &+/2) end

forward = fn ->
  ticket = ReadTracker.ticket(experts, 0, :gate, :demand, 4096, item: 7)
  spawn(fn -> Ticket.measure(ticket, fn -> :binary.copy(<<0>>, 4096) end) end)

  submission =
    Pertoken.span(:encode, "build graph", fn ->
      Pertoken.count(:dispatches, 2)
      Counter.add(fusions)
      Histogram.record(tiles, 32)
      Queue.submitted(queue)
    end)

  Ticket.wait(ticket)
  Pertoken.span(:op, "matmul", fn -> work.(200_000) end)
  Pertoken.span(:op, "softmax", fn -> work.(20_000) end)

  Pertoken.span(:sync, "wait for queue", fn ->
    # A real engine reads these ticks back from its device.
    Queue.report(submission, %Buffer{names: ["rope", "norm"], ticks: [100, 700, 800, 900], ns_per_tick: 1})
  end)
end

request = Request.begin(lane)
Request.set_slot(request, 2)
Request.set_prompt(request, 4, 12)

for {phase, input_tokens} <- [{:prefill, 12} | List.duplicate({:decode, 1}, 8)] do
  Pertoken.step(phase, [lane: lane, input_tokens: input_tokens, output_tokens: 1], fn step ->
    Request.join(request, step)
    forward.()
    Pertoken.span(:sample, "greedy", fn -> work.(10_000) end)
    Request.add_tokens(request)
  end)
end

Request.finish(request, :length)
IO.puts("#{Counter.value(fusions)} fusions")
