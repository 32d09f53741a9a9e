defmodule Pertoken.Queue do
  @moduledoc "A device's queue or stream, for an engine that hands in its own timestamps. It lasts as long as the VM."

  alias Pertoken.{Buffer, Native, Nif}

  defstruct [:ref]
  @type t :: %__MODULE__{}
  @opaque submission :: reference

  @doc "Makes a queue. Those with the same `device` are reported together."
  @spec new(String.t(), String.t()) :: t
  def new(device, name), do: %__MODULE__{ref: Nif.queue_create(device, name)}

  @doc """
  Call it when a buffer with timestamps has been submitted. Its step is held back until the result is reported, and
  stays out of the ledger if that is dropped. It gives `nil` while no timestamps are wanted.
  """
  @spec submitted(t) :: submission | nil
  def submitted(%__MODULE__{ref: ref}), do: Nif.queue_submitted(Native.current(:step), ref)

  @doc "Hands in the finished buffer, from any process."
  @spec report(submission | nil, Buffer.t()) :: :ok | Pertoken.error()
  def report(nil, %Buffer{}), do: :ok
  def report(submission, %Buffer{} = buffer), do: Nif.queue_report(submission, Buffer.to_native(buffer))
end
