defmodule Pertoken.Request do
  @moduledoc """
  One generation, which gives time to first token and the time between tokens. Any process may use it.

  A request that nobody finishes ends when the last process that holds it exits or lets it go.
  """

  import Pertoken.Native, only: [is_u32: 1]
  alias Pertoken.{Lane, Native, Nif, Step}

  defstruct [:ref]
  @type t :: %__MODULE__{}

  @doc "A request has arrived, now or `waited_ns` ago. Its wait in any queue is part of its time to first token."
  @spec begin(Lane.t(), non_neg_integer) :: t
  def begin(%Lane{ref: lane} \\ %Lane{}, waited_ns \\ 0), do: %__MODULE__{ref: Nif.request_begin(lane, waited_ns)}

  @doc "Says that `step`, which is open, works for the request, perhaps among others."
  @spec join(t, Step.t()) :: :ok
  def join(%__MODULE__{ref: ref}, %Step{ref: step}), do: Nif.request_join(ref, step)

  @doc "The request has got more output tokens, now."
  @spec add_tokens(t, non_neg_integer) :: :ok
  def add_tokens(%__MODULE__{ref: ref}, tokens \\ 1) when is_u32(tokens), do: Nif.request_add_tokens(ref, tokens)

  @doc "Names the slot that serves it, for an engine that has a fixed set of them."
  @spec set_slot(t, non_neg_integer) :: :ok
  def set_slot(%__MODULE__{ref: ref}, slot), do: Nif.request_set_slot(ref, slot)

  @doc "The tokens of its prompt. `repeated` are those processed that an earlier request had had processed too."
  @spec set_prompt(t, non_neg_integer, non_neg_integer, non_neg_integer) :: :ok
  def set_prompt(%__MODULE__{ref: ref}, cached, processed, repeated \\ 0) do
    Nif.request_set_prompt(ref, cached, processed, repeated)
  end

  @doc "It has lost its place because the cache was full, and waits until it joins a step again."
  @spec preempt(t) :: :ok
  def preempt(%__MODULE__{ref: ref}), do: Nif.request_preempt(ref)

  @doc "The request has finished, or was given up."
  @spec finish(t, :stop | :length | :cancelled | :error | nil) :: :ok
  def finish(%__MODULE__{ref: ref}, ending \\ nil), do: Nif.request_end(ref, Native.number(:ending, ending))
end
