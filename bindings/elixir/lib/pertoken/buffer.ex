defmodule Pertoken.Buffer do
  @moduledoc """
  The timestamps of one command buffer, for `profile/1` or `Pertoken.Queue.report/2`.

      iex> buffer = %Pertoken.Buffer{names: ["matmul", "softmax"], ticks: [100, 700, 800, 900], ns_per_tick: 10}
      iex> buffer |> Pertoken.Buffer.profile() |> Map.take([:op_ns, :gap_ns])
      %{op_ns: 7000, gap_ns: 1000}

    * `:ticks` has each op's start and then its end. An invalid pair counts as a call, and adds no time.
    * `:ns_per_tick` and `:valid_bits` describe the device's clock. Without a period, the span from the first start to
      the last end is taken to be `:busy_ns`, which is how long the device says that the whole buffer took.
    * `:calibration` is one instant as `{device_ticks, clock_monotonic_ns}`, with which a report places ops exactly.
    * `:bytes` and `:flops` are empty, or have an amount for each op, which gives it GB/s and GFLOP/s.
  """

  defstruct names: [], ticks: [], ns_per_tick: 0, valid_bits: 64, busy_ns: 0, calibration: {0, 0}, bytes: [], flops: []

  @type t :: %__MODULE__{
          names: [String.t()],
          ticks: [non_neg_integer],
          ns_per_tick: number,
          valid_bits: 1..64,
          busy_ns: non_neg_integer,
          calibration: {non_neg_integer, integer},
          bytes: [non_neg_integer],
          flops: [non_neg_integer]
        }
  @typedoc "`op_ns` counts ops that overlap once, `rows` has the largest first, and `text` is all of it as a table."
  @type profile :: %{
          op_ns: non_neg_integer,
          busy_ns: non_neg_integer,
          gap_ns: non_neg_integer,
          invalid_pairs: non_neg_integer,
          rows: [%{name: String.t(), count: pos_integer, device_ns: non_neg_integer}],
          text: String.t()
        }

  @doc "Where the buffer's time went. It works whether pertoken is on or off, and records nothing."
  @spec profile(t) :: profile
  def profile(buffer), do: Pertoken.Nif.profile(to_native(buffer))

  @doc false
  def to_native(%__MODULE__{calibration: {ticks, ns}} = buffer) do
    period = buffer.ns_per_tick / 1
    {buffer.names, buffer.ticks, period, buffer.valid_bits, buffer.busy_ns, ticks, ns, buffer.bytes, buffer.flops}
  end
end
