defmodule Pertoken.MetricsTest do
  use ExUnit.Case
  alias Pertoken.{Buffer, Counter, Gauge, Histogram, Snapshot}

  doctest Buffer
  doctest Counter
  doctest Snapshot

  setup do: Pertoken.set_enabled(false)

  test "a reset does not reach snapshots" do
    {:ok, hits} = Counter.register(:hits)
    Counter.add(hits, 10)
    Counter.reset(hits)
    Counter.add(hits, 5)
    assert Counter.value(hits) == 5
    assert Snapshot.to_prometheus(Snapshot.take()) =~ "hits_total 15\n"
  end

  test "bounds are upper-inclusive" do
    {:ok, sizes} = Histogram.register("sizes", bounds: [10, 25, 50])
    assert %{count: 0, min: nil, p50: nil} = Histogram.snapshot(sizes)
    Enum.each([24, 25, 26], &Histogram.record(sizes, &1))
    values = Histogram.snapshot(sizes)
    assert %{buckets: [{10, 0}, {25, 2}, {50, 3}], count: 3, sum: 75, min: 24, max: 26, p50: 25} = values
    assert Snapshot.value(Snapshot.take(), "sizes") == values
  end

  test "a sum does not wrap, and a gauge that overflows reads as nil" do
    {:ok, large} = Histogram.register("large")
    for _ <- 1..2, do: Histogram.record(large, 2 ** 64 - 1)
    assert Histogram.snapshot(large).sum == 2 ** 65 - 2
    assert Histogram.time(large, fn -> :result end) == :result
    assert Histogram.snapshot(large).count == 3

    {:ok, gauge} = Gauge.register("overflows")
    for _ <- 1..2, do: Gauge.add(gauge, 1.0e308)
    assert {Gauge.value(gauge), Snapshot.value(Snapshot.take(), "overflows")} == {nil, nil}
  end

  test "a refused metric gives the cause" do
    {:ok, _} = Counter.register("taken")
    assert Gauge.register("taken") == {:error, :name_clash}
    assert Histogram.register("falling", bounds: [2, 1]) == {:error, :invalid_argument}
  end

  test "text stays text, and a NUL cuts nothing off" do
    given = "=\"q\"\\\n é </script>\e[2J\0end"
    kept = String.replace(given, "\0", "\uFFFD")
    {:ok, gauge} = Gauge.register("odd", help: "Help", unit: "bytes", labels: %{model: given})
    Gauge.set(gauge, 2)
    Gauge.add(gauge, -0.5)
    assert Pertoken.record_decision("tile", given, "32", 1) == :ok

    snapshot = Snapshot.take()
    odd = %{name: "odd", help: "Help", unit: "bytes", labels: %{"model" => kept}, kind: :gauge, value: 1.5}
    assert odd in snapshot.metrics
    assert %{pass: "tile", subject: kept, choice: "32", score: 1.0} in snapshot.decisions
    assert Snapshot.to_json(snapshot) =~ ~s("name":"odd")
  end

  test "a profile counts ops that overlap once, and follows a clock that wraps" do
    buffer = %Buffer{names: ~w(a b a), ticks: [1000, 1060, 1040, 1100, 0, 0], ns_per_tick: 1000, busy_ns: 130_000}
    assert %{op_ns: 100_000, gap_ns: 30_000, invalid_pairs: 1, rows: rows, text: text} = Buffer.profile(buffer)
    assert rows == [%{name: "a", count: 2, device_ns: 60_000}, %{name: "b", count: 1, device_ns: 60_000}]
    assert text =~ "gap between ops"

    assert Buffer.profile(%Buffer{names: ["a"], ticks: [2 ** 36 - 6, 10], ns_per_tick: 52.0833, valid_bits: 36}).op_ns ==
             833

    assert Buffer.profile(%Buffer{names: ["a"], ticks: [1]}).rows == []
  end
end
