defmodule Pertoken.Request do
  @moduledoc """
  One generation, which gives time to first token and the time between tokens. Any process may use it.

  A request that nobody finishes ends when the last process that holds it exits or lets it go.
  """

  import Pertoken.Native, only: [is_u32: 1]
  alias Pertoken.{Lane, Nif, Step}

  defstruct [:ref]
  @type t :: %__MODULE__{}

  @doc "A request has arrived. Call it before any queue, so that the wait is part of its time to first token."
  @spec begin(Lane.t()) :: t
  def begin(%Lane{ref: lane} \\ %Lane{}), do: %__MODULE__{ref: Nif.request_begin(lane)}

  @doc "Says that `step`, which is open, works for the request, perhaps among others."
  @spec join(t, Step.t()) :: :ok
  def join(%__MODULE__{ref: ref}, %Step{ref: step}), do: Nif.request_join(ref, step)

  @doc "The request has got more output tokens, now."
  @spec add_tokens(t, non_neg_integer) :: :ok
  def add_tokens(%__MODULE__{ref: ref}, tokens \\ 1) when is_u32(tokens), do: Nif.request_add_tokens(ref, tokens)

  @doc "The request has finished, or was given up."
  @spec finish(t) :: :ok
  def finish(%__MODULE__{ref: ref}), do: Nif.request_end(ref)
end
