defmodule Pertoken.Histogram do
  @moduledoc "The distribution of whole numbers, such as sizes or nanoseconds. It is always on, and lasts as long as the VM."

  alias Pertoken.{Native, Nif}

  defstruct [:ref]
  @type t :: %__MODULE__{}

  @typedoc """
  Quantiles are within 1%. They and the extremes are `nil` when it is empty, and the extremes in a difference too.
  `buckets` has each bound with how many values were at most that, and `log2_buckets` counts by `floor(log2)`.
  """
  @type values :: %{
          count: non_neg_integer,
          sum: non_neg_integer,
          min: non_neg_integer | nil,
          max: non_neg_integer | nil,
          p50: non_neg_integer | nil,
          p90: non_neg_integer | nil,
          p99: non_neg_integer | nil,
          buckets: [{non_neg_integer, non_neg_integer}],
          log2_buckets: [non_neg_integer]
        }

  @doc "As `Pertoken.Counter.register/2`, with `:bounds` too: at most 64, upper-inclusive and ascending."
  @spec register(String.Chars.t(), keyword) :: {:ok, t} | Pertoken.error()
  def register(name, options \\ []), do: Native.register(__MODULE__, &Nif.histogram_register/5, name, options)

  @doc "Records one value."
  @spec record(t, non_neg_integer) :: :ok
  def record(%__MODULE__{ref: ref}, value), do: Nif.histogram_record(ref, value)

  @doc "Records the nanoseconds that `fun` takes, and returns its result."
  @spec time(t, (() -> result)) :: result when result: var
  def time(%__MODULE__{} = histogram, fun) when is_function(fun, 0) do
    start = System.monotonic_time(:nanosecond)

    try do
      fun.()
    after
      record(histogram, System.monotonic_time(:nanosecond) - start)
    end
  end

  @doc "What it holds now."
  @spec snapshot(t) :: values
  def snapshot(%__MODULE__{ref: ref}), do: Native.histogram(Nif.histogram_snapshot(ref))
end
