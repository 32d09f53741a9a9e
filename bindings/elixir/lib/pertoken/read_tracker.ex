defmodule Pertoken.ReadTracker do
  @moduledoc """
  A table of reads by layer, kind and source, for engines that stream weights from storage. Its totals are always on.

      iex> {:ok, experts} = Pertoken.ReadTracker.register("experts", 24)
      iex> ticket = Pertoken.ReadTracker.ticket(experts, 3, :gate, :demand, 4, item: 17)
      iex> spawn(fn -> Pertoken.Ticket.measure(ticket, fn -> {:ok, "data"} end) end)
      iex> Pertoken.Ticket.wait(ticket)
      :completed
      iex> experts |> Pertoken.ReadTracker.snapshot() |> Pertoken.ReadTracker.total(layer: 3) |> Map.get(:read_bytes)
      4
  """

  alias Pertoken.{Native, Nif, Ticket}

  defstruct [:ref, :kinds]
  @type t :: %__MODULE__{}
  @type source :: :prefill | :demand | :prefetch
  @type totals :: %{
          requested_reads: non_neg_integer,
          requested_bytes: non_neg_integer,
          completed_reads: non_neg_integer,
          failed_reads: non_neg_integer,
          read_bytes: non_neg_integer,
          read_ns: non_neg_integer,
          longest_read_ns: non_neg_integer
        }
  @typedoc "Each cell that is not empty has the keys of `t:totals/0`, with `:layer`, `:kind` and `:source`."
  @type table :: %{name: String.t(), layers: non_neg_integer, kinds: [String.t()], cells: [map]}

  @kinds [:gate, :up, :down]
  @sums [:requested_reads, :requested_bytes, :completed_reads, :failed_reads, :read_bytes, :read_ns]

  @doc "The tracker of this name. It is slow, so keep the result."
  @spec register(String.Chars.t(), pos_integer, [atom | String.t(), ...]) :: {:ok, t} | Pertoken.error()
  def register(name, layers, [_ | _] = kinds \\ @kinds) do
    kinds = Enum.map(kinds, &to_string/1)

    with {:ok, ref} <- Nif.read_tracker_register(to_string(name), layers, kinds) do
      {:ok, %__MODULE__{ref: ref, kinds: kinds |> Enum.with_index() |> Map.new()}}
    end
  end

  @doc """
  Counts a request for `bytes`. The option `:item` says what is read, such as an expert.

  With a layer or kind that the tracker lacks, the ticket still signals its read, but only the loss is counted, and
  `Pertoken.Ticket.status/1` says so.
  """
  @spec ticket(t, non_neg_integer, atom | String.t(), source, non_neg_integer, keyword) :: Ticket.t()
  def ticket(%__MODULE__{ref: ref} = tracker, layer, kind, source, bytes, options \\ []) do
    item = Keyword.validate!(options, item: -1)[:item]
    source = Native.number(:source, source)
    %Ticket{ref: Nif.ticket_create(Native.current(:step), ref, layer, index(tracker, kind), source, bytes, item)}
  end

  @doc "Says that the step needed `item` now, and whether it was in memory already."
  @spec record_use(t, non_neg_integer, atom | String.t(), integer, :hit | :miss) :: :ok | Pertoken.error()
  def record_use(%__MODULE__{ref: ref} = tracker, layer, kind, item, outcome) when outcome in [:hit, :miss] do
    Nif.read_tracker_use(Native.current(:step), ref, layer, index(tracker, kind), item, outcome == :hit)
  end

  defp index(%{kinds: kinds}, kind), do: Map.get(kinds, to_string(kind), map_size(kinds))

  @doc "What it holds now."
  @spec snapshot(t) :: table
  def snapshot(%__MODULE__{ref: ref}), do: Nif.read_tracker_snapshot(ref)

  @doc "The totals of a table's cells, or of those with the given `:layer`, `:kind` or `:source`."
  @spec total(table, keyword) :: totals
  def total(%{cells: cells}, only \\ []) do
    only = only |> Keyword.validate!([:layer, :kind, :source]) |> Keyword.replace_lazy(:kind, &to_string/1)
    chosen = Enum.filter(cells, fn cell -> Enum.all?(only, fn {key, value} -> cell[key] == value end) end)
    longest = Enum.reduce(chosen, 0, &max(&1.longest_read_ns, &2))
    for key <- @sums, into: %{longest_read_ns: longest}, do: {key, Enum.reduce(chosen, 0, &(&1[key] + &2))}
  end
end
