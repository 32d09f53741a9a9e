defmodule Pertoken.Gauge do
  @moduledoc "One number that all processes share. It is always on, and lasts as long as the VM."

  alias Pertoken.{Native, Nif}

  defstruct [:ref]
  @type t :: %__MODULE__{}

  @doc "As `Pertoken.Counter.register/2`."
  @spec register(String.Chars.t(), keyword) :: {:ok, t} | Pertoken.error()
  def register(name, options \\ []), do: Native.register(__MODULE__, &Nif.gauge_register/5, name, options)

  @doc "Replaces the value."
  @spec set(t, number) :: :ok
  def set(%__MODULE__{ref: ref}, value) when is_number(value), do: Nif.gauge_set(ref, value / 1)

  @doc "Adds `amount`, which may be negative."
  @spec add(t, number) :: :ok
  def add(%__MODULE__{ref: ref}, amount) when is_number(amount), do: Nif.gauge_add(ref, amount / 1)

  @doc "The value now, or `nil` if it has overflowed."
  @spec value(t) :: float | nil
  def value(%__MODULE__{ref: ref}), do: Nif.gauge_value(ref)
end
