defmodule Pertoken.Step do
  @moduledoc """
  One pass on a lane, as a value: any process may work for it or finish it. `Pertoken.step/3` is the short way.

  A step that nobody finishes ends when the last process that holds it exits or lets it go.
  """

  import Pertoken.Native, only: [is_u32: 1]
  alias Pertoken.{Lane, Native, Nif}

  defstruct [:ref, :beginner]
  @type t :: %__MODULE__{}
  @type phase :: :prefill | :decode | :mixed | :other

  @doc """
  Begins a step. The options are `:lane`, `:input_tokens` (processed) and `:output_tokens` (emitted). Both numbers
  default to 1 in a decode step, and to 0 in others.
  """
  @spec begin(phase, keyword) :: t
  def begin(phase, options \\ []) do
    tokens = if phase == :decode, do: 1, else: 0
    options = Keyword.validate!(options, lane: %Lane{}, input_tokens: tokens, output_tokens: tokens)
    %Lane{ref: lane} = options[:lane]
    ref = Nif.step_begin(lane, Native.number(:phase, phase), options[:input_tokens], options[:output_tokens])
    %__MODULE__{ref: ref, beginner: self()}
  end

  @doc "Ends the step. Finishing it again does nothing."
  @spec finish(t) :: :ok
  def finish(%__MODULE__{ref: ref}), do: Nif.step_end(ref)

  @doc """
  Gives the spans and counts that this process makes within `fun` to `step`, and returns the result.

  Those of a process that has no step go to the only one that is open, so it is needed only where several are.
  """
  @spec join(t, (() -> result)) :: result when result: var
  def join(%__MODULE__{ref: ref, beginner: beginner}, fun) when is_function(fun, 0) do
    Native.within(:step, ref, fn -> Native.within(:beginner, ref && beginner, fun) end)
  end

  @doc "Corrects the step's tokens, while it is open or soon after its end."
  @spec set_tokens(t, non_neg_integer, non_neg_integer) :: :ok
  def set_tokens(%__MODULE__{ref: ref}, input, output) when is_u32(input) and is_u32(output) do
    Nif.step_set_tokens(ref, input, output)
  end

  @doc "What has been counted for the step, until some 500 more have begun."
  @spec counts(t) :: {:ok, Pertoken.counts()} | Pertoken.error()
  def counts(%__MODULE__{ref: ref}), do: Native.counts(Nif.step_counts(ref))
end
