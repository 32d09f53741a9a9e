defmodule Pertoken.Counter do
  @moduledoc """
  A total that only rises. It is always on, and lasts as long as the VM.

      iex> {:ok, fusions} = Pertoken.Counter.register("planner_fusions", labels: [pass: "rope"])
      iex> Pertoken.Counter.add(fusions, 2)
      iex> Pertoken.Counter.value(fusions)
      2
  """

  alias Pertoken.{Native, Nif}

  defstruct [:ref]
  @type t :: %__MODULE__{}

  @doc """
  The series with this name and labels. The options are `:help`, `:unit` and `:labels`, a keyword list or a map.

  It is slow, so keep the result, in a process's state or in `:persistent_term`.
  """
  @spec register(String.Chars.t(), keyword) :: {:ok, t} | Pertoken.error()
  def register(name, options \\ []), do: Native.register(__MODULE__, &Nif.counter_register/5, name, options)

  @doc "Adds `amount`."
  @spec add(t, non_neg_integer) :: :ok
  def add(%__MODULE__{ref: ref}, amount \\ 1), do: Nif.counter_add(ref, amount)

  @doc "What all processes have added since the last reset."
  @spec value(t) :: non_neg_integer
  def value(%__MODULE__{ref: ref}), do: Nif.counter_value(ref)

  @doc "Makes `value/1` start again from 0. Snapshots and exporters go on from the true total."
  @spec reset(t) :: :ok
  def reset(%__MODULE__{ref: ref}), do: Nif.counter_reset(ref)
end
