defmodule Pertoken.Snapshot do
  @moduledoc """
  The values of all metrics, decisions and read trackers at one moment.

      iex> {:ok, hits} = Pertoken.Counter.register("cache_hits")
      iex> before = Pertoken.Snapshot.take()
      iex> Pertoken.Counter.add(hits, 5)
      iex> Pertoken.Snapshot.take() |> Pertoken.Snapshot.since(before) |> Pertoken.Snapshot.value("cache_hits")
      5
  """

  alias Pertoken.{Histogram, Native, Nif, ReadTracker}

  defstruct [:ref, metrics: [], decisions: [], reads: []]

  @type value :: non_neg_integer | float | nil | Histogram.values()
  @type metric :: %{
          name: String.t(),
          help: String.t(),
          unit: String.t(),
          labels: %{String.t() => String.t()},
          kind: :counter | :gauge | :histogram,
          value: value
        }
  @type decision :: %{pass: String.t(), subject: String.t(), choice: String.t(), score: float | nil}
  @type t :: %__MODULE__{metrics: [metric], decisions: [decision], reads: [ReadTracker.table()]}

  @doc "Reads everything that has a name, and stops no process that records."
  @spec take() :: t
  def take, do: new(Nif.snapshot_take())

  @doc "What happened from `earlier` to `later`. Gauges keep their later value; minima and maxima are dropped."
  @spec since(t, t) :: t
  def since(%__MODULE__{ref: later}, %__MODULE__{ref: earlier}), do: new(Nif.snapshot_subtract(later, earlier))

  @doc "The value of the series with this name and exactly these labels, or `nil`."
  @spec value(t, String.Chars.t(), Enumerable.t()) :: value
  def value(%__MODULE__{metrics: metrics}, name, labels \\ []) do
    name = to_string(name)
    labels = for {label, value} <- Native.labels(labels), value != "", into: %{}, do: {label, value}
    Enum.find_value(metrics, &if(&1.name == name and &1.labels == labels, do: &1.value))
  end

  @doc "As JSON."
  @spec to_json(t) :: String.t()
  def to_json(%__MODULE__{ref: ref}), do: Nif.snapshot_json(ref)

  @doc "As Prometheus text 0.0.4."
  @spec to_prometheus(t) :: String.t()
  def to_prometheus(%__MODULE__{ref: ref}), do: Nif.snapshot_prometheus(ref)

  defp new(fields), do: struct!(__MODULE__, %{fields | metrics: Enum.map(fields.metrics, &metric/1)})

  defp metric(%{kind: kind, value: value} = metric) do
    %{metric | labels: Map.new(metric.labels), value: if(kind == :histogram, do: Native.histogram(value), else: value)}
  end
end
