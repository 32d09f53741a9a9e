defmodule Pertoken.Native do
  @moduledoc false
  # What the public modules share on their way to the NIF.

  alias Pertoken.Nif

  defguard is_u32(value) when value in 0..0xFFFF_FFFF
  defguard is_u64(value) when value in 0..0xFFFF_FFFF_FFFF_FFFF

  # The numbers are those of the C ABI's enums.
  @enums %{
    role: [main: 0, draft: 1],
    phase: [prefill: 0, decode: 1, mixed: 2, other: 3],
    line: [op: 0, comm: 1, read: 2, transfer: 3, alloc: 5, encode: 6, sample: 7, sync: 8, host: 9],
    ending: [nil: 0, stop: 1, length: 2, cancelled: 3, error: 4],
    source: [prefill: 0, demand: 1, prefetch: 2]
  }

  for {enum, values} <- @enums, {name, number} <- values do
    def number(unquote(enum), unquote(name)), do: unquote(number)
  end

  def number(enum, other) do
    raise ArgumentError, "expected a #{enum} among #{inspect(Keyword.keys(@enums[enum]))}, got: #{inspect(other)}"
  end

  def site_id(line, name, layer), do: Nif.name_find(line, name, layer) || Nif.name_register(line, name, layer)
  def count_id(name), do: site_id(-1, Atom.to_string(name), -1)

  def counts({:ok, pairs}), do: {:ok, Map.new(pairs, fn {name, value} -> {String.to_atom(name), value} end)}
  def counts(error), do: error

  # A process's step and its innermost span are in its dictionary, which moves between threads with it.
  def current(key), do: Process.get({__MODULE__, key})

  def within(_key, nil, fun), do: fun.()

  def within(key, ref, fun) do
    before = Process.put({__MODULE__, key}, ref)

    try do
      fun.()
    after
      if before, do: Process.put({__MODULE__, key}, before), else: Process.delete({__MODULE__, key})
    end
  end

  def register(module, register, name, options) do
    options = Keyword.validate!(options, help: "", unit: "", labels: [], bounds: [])

    with {:ok, ref} <-
           register.(to_string(name), options[:help], options[:unit], labels(options[:labels]), options[:bounds]) do
      {:ok, struct!(module, ref: ref)}
    end
  end

  def labels(labels), do: Enum.map(labels, fn {name, value} -> {to_string(name), to_string(value)} end)

  def histogram(%{sum: {high, low}} = values), do: %{values | sum: Bitwise.bsl(high, 64) + low}
end
