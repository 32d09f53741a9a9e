defmodule Pertoken do
  @moduledoc """
  Says where each token's time went. Mark steps and spans, then run the program under `pertoken run`.

      iex> Pertoken.step(:decode, fn ->
      ...>   Pertoken.span(:encode, "build graph", fn -> Pertoken.count(:evals) end)
      ...>   Pertoken.span(:sample, "greedy", fn -> 42 end)
      ...> end)
      42

  Steps, spans, counts and requests do nothing until `config :pertoken, enabled: true`, `PERTOKEN=1`, `pertoken run` or
  `set_enabled/1`. Metrics and the totals of read trackers are always on.

  Any process may make any call. A bad argument raises in the caller. What runs into a limit records nothing, and the
  loss is counted and reported.
  """

  import Pertoken.Native, only: [is_u64: 1]
  alias Pertoken.{Native, Nif, Step}

  @typedoc "The ledger line that a span's time goes to."
  @type line :: :op | :comm | :read | :transfer | :alloc | :encode | :sample | :sync | :host
  @type counts :: %{atom => non_neg_integer}
  @type error :: {:error, :invalid_argument | :unavailable | :name_clash | :limit_reached | :not_initialized}

  @doc "The library's release."
  @spec version() :: String.t()
  def version, do: Nif.version()

  @doc "Whether steps, spans and counts are recorded."
  @spec enabled?() :: boolean
  def enabled?, do: Nif.enabled()

  @doc "Turns steps, spans and counts on or off, for the whole VM."
  @spec set_enabled(boolean) :: :ok
  def set_enabled(enabled) when is_boolean(enabled), do: Nif.set_enabled(enabled)

  @doc "Lets the `pertoken` command see this VM, as the config and `PERTOKEN=1` do from the start."
  @spec share() :: :ok | {:error, File.posix()}
  def share, do: Nif.share()

  @doc """
  Runs `fun` as one step, and returns its result. It takes the options of `Pertoken.Step.begin/2`.

  A `fun` of one argument is given the step, to set its tokens or hand it to other processes.
  """
  @spec step(Step.phase(), keyword, (() -> result) | (Step.t() -> result)) :: result when result: var
  def step(phase, options \\ [], fun) when is_function(fun, 0) or is_function(fun, 1) do
    step = Step.begin(phase, options)

    try do
      Step.join(step, if(is_function(fun, 0), do: fun, else: fn -> fun.(step) end))
    after
      Step.finish(step)
    end
  end

  @doc """
  Times `fun` on a line of the ledger, and returns its result. The option `:layer` gives the model's layer.

  Names must come from a bounded set: put no token or request number in one.
  """
  @spec span(line, String.t(), keyword, (() -> result)) :: result when result: var
  def span(line, name, options \\ [], fun) when is_binary(name) and is_function(fun, 0) do
    line = Native.number(:line, line)
    layer = layer(options)

    if Nif.enabled() do
      site = Native.site_id(line, name, layer)
      span = Nif.span_begin(Native.current(:step), Native.current(:span), line, site)

      try do
        Native.within(:span, span, fun)
      after
        Nif.span_end(span)
      end
    else
      fun.()
    end
  end

  defp layer([]), do: -1
  defp layer(layer: layer) when layer in 0..0x7FFF_FFFF, do: layer
  defp layer(other), do: raise(ArgumentError, "expected [] or [layer: index], got: #{inspect(other)}")

  @doc """
  Raises a count: `:evals`, `:item_reads`, `:blob_reads`, `:dispatches`, `:barriers`, `:commits`, `:cold_allocs`,
  `:residency_flushes`, or any other atom for one of the engine's own.
  """
  @spec count(atom, non_neg_integer) :: :ok
  def count(name, amount \\ 1) when is_atom(name) and is_u64(amount) do
    if Nif.enabled(), do: Nif.count(Native.current(:step), Native.count_id(name), amount), else: :ok
  end

  @doc "What all processes have counted since the last `reset/0`, or an error while pertoken is off."
  @spec read() :: {:ok, counts} | {:error, :not_initialized}
  def read, do: Native.counts(Nif.counts_read())

  @doc "Makes `read/0` start again from 0. Steps and exporters see no change. It does nothing while pertoken is off."
  @spec reset() :: :ok
  def reset, do: if(Nif.enabled(), do: Nif.counts_reset(), else: :ok)

  @doc """
  Prints what `read/0` gives as one line, `label: dispatches=0 ...`, or else how to switch pertoken on.

  For the values of metrics, see `Pertoken.Snapshot`.
  """
  @spec snapshot(String.Chars.t(), IO.device()) :: :ok
  def snapshot(label \\ "pertoken", device \\ :stderr) do
    label = printable(to_string(label))
    off = "#{label}: pertoken is off; set `config :pertoken, enabled: true` or PERTOKEN=1"
    IO.puts(device, if(Nif.enabled(), do: Nif.counts_summary(label), else: off))
  end

  defp printable(text) do
    if String.valid?(text) and not String.match?(text, ~r/\p{Cc}/u),
      do: text,
      else: inspect(text, binaries: :as_strings)
  end

  @doc "Records that `pass` chose `choice` for `subject`. A VM keeps its first 4,096."
  @spec record_decision(String.t(), String.t(), String.t(), number | nil) :: :ok | error
  def record_decision(pass, subject, choice, score \\ nil) do
    Nif.decision_record(pass, subject, choice, if(score, do: [score / 1], else: []))
  end
end
