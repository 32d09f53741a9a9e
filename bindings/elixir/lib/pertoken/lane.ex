defmodule Pertoken.Lane do
  @moduledoc "One engine context, which lasts as long as the VM. `%Pertoken.Lane{}` is the default lane."

  alias Pertoken.{Native, Nif}

  defstruct [:ref]
  @type t :: %__MODULE__{}

  @doc "Makes a lane. Each call makes another, so keep it."
  @spec new(String.t(), :main | :draft) :: t
  def new(model, role \\ :main), do: %__MODULE__{ref: Nif.lane_create(model, Native.number(:role, role))}

  @doc "Names a setting, such as `:threads`, that reports show beside the lane."
  @spec set(t, String.Chars.t(), String.Chars.t()) :: :ok
  def set(%__MODULE__{ref: ref}, setting, value), do: Nif.lane_set(ref, to_string(setting), to_string(value))

  @doc "Says that the lane is one rank of a model that several lanes or VMs share."
  @spec set_group(t, String.t(), non_neg_integer) :: :ok
  def set_group(%__MODULE__{ref: ref}, group, rank), do: Nif.lane_set_group(ref, group, rank)
end
