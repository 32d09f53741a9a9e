defmodule Pertoken.Ticket do
  @moduledoc "One read, from `Pertoken.ReadTracker.ticket/6`. Any process may make the read, watch it or wait for it."

  alias Pertoken.{Native, Nif}

  defstruct [:ref]
  @type t :: %__MODULE__{}
  @typedoc "A read has failed if it ended in an error, or with other than the bytes asked for."
  @type state :: :pending | :completed | :failed

  @doc "Whether the read is counted in its tracker."
  @spec status(t) :: :ok | Pertoken.error()
  def status(%__MODULE__{ref: ref}), do: Nif.ticket_status(ref)

  @doc """
  Starts the read's clock. A read that is finished without it takes no time.

  If the calling process crashes or is killed before the read ends, the read fails.
  """
  @spec begin(t) :: :ok
  def begin(ticket), do: begin_watched(ticket, &(&1 != :normal))

  defp begin_watched(%__MODULE__{ref: ref}, fails?) do
    reader = self()
    {watcher, monitor} = spawn_monitor(fn -> watch(ref, reader, fails?) end)

    receive do
      {:watching, ^watcher} -> Process.demonitor(monitor, [:flush])
      {:DOWN, ^monitor, _, _, _} -> :ok
    end

    Nif.ticket_begin(ref)
  end

  defp watch(ref, reader, fails?) do
    monitor = Process.monitor(reader)
    pending? = Nif.ticket_watch(ref) != 0
    send(reader, {:watching, self()})

    if pending? do
      receive do
        {:pertoken_read, ^ref} -> :ok
        {:DOWN, ^monitor, _, _, reason} -> if fails?.(reason), do: Nif.ticket_finish(ref, -1)
      end
    end
  end

  @doc "Ends the read, with the bytes that it got or `:error`. Only a ticket's first end counts."
  @spec finish(t, non_neg_integer | :error) :: :ok
  def finish(%__MODULE__{ref: ref}, :error), do: Nif.ticket_finish(ref, -1)
  def finish(%__MODULE__{ref: ref}, bytes) when is_integer(bytes) and bytes >= 0, do: Nif.ticket_finish(ref, bytes)

  @doc """
  Begins, calls `read`, and ends with its result, which is passed on: `{:ok, binary}` as from `:file.pread/3`, or a
  binary as from `IO.binread/2`. Any other result fails the read, and so does an exception, or the end of the
  process. In the process that began the step, its time goes on the ledger's `read` line.
  """
  @spec measure(t, (() -> result)) :: result when result: var
  def measure(%__MODULE__{} = ticket, read) when is_function(read, 0) do
    begin_watched(ticket, fn _reason -> true end)

    try do
      tap(as_stall_of_own_step(read), &finish(ticket, bytes_in(&1)))
    after
      finish(ticket, :error)
    end
  end

  defp as_stall_of_own_step(read) do
    if Native.current(:beginner) == self(), do: Pertoken.span(:read, "wait", read), else: read.()
  end

  defp bytes_in({:ok, data}) when is_binary(data), do: byte_size(data)
  defp bytes_in(data) when is_binary(data), do: byte_size(data)
  defp bytes_in(_other), do: :error

  @doc "How far the read has got."
  @spec state(t) :: state
  def state(%__MODULE__{ref: ref}), do: Nif.ticket_state(ref)

  @doc "Whether the read has ended, well or not."
  @spec done?(t) :: boolean
  def done?(ticket), do: state(ticket) != :pending

  @doc """
  Waits until the read ends or `timeout` milliseconds have passed, and puts that time on the ledger's `read` line.

  It suspends the process, not its scheduler, and leaves no message behind.
  """
  @spec wait(t, timeout) :: state
  def wait(%__MODULE__{ref: ref} = ticket, timeout \\ :infinity)
      when timeout == :infinity or timeout in 0..0xFFFF_FFFF do
    with since when since != 0 <- Nif.ticket_watch(ref) do
      out_of_spans(fn -> receive_end(ref, timeout) end)
      Nif.ticket_waited(Native.current(:step), ref, since)
    end

    state(ticket)
  end

  # Only a span of the process's own can take the time from one that it is in.
  defp out_of_spans(fun), do: if(Native.current(:span), do: Pertoken.span(:read, "wait", fun), else: fun.())

  defp receive_end(ref, timeout) do
    receive do
      {:pertoken_read, ^ref} -> :ok
    after
      timeout -> Nif.ticket_unwatch(ref) or receive_end(ref, :infinity)
    end
  end
end
