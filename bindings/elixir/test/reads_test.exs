defmodule Pertoken.ReadsTest do
  use ExUnit.Case
  import Pertoken.TestHelper
  alias Pertoken.{ReadTracker, Snapshot, Ticket}

  doctest ReadTracker

  setup context do
    Pertoken.set_enabled(true)
    {:ok, tracker} = ReadTracker.register(context.test, 2, [:attention, :experts])
    %{tracker: tracker, ticket: ReadTracker.ticket(tracker, 1, :experts, :demand, 4)}
  end

  test "more waiters than there are schedulers leave the read free to run", %{ticket: ticket} = context do
    count = 2 * (System.schedulers() + :erlang.system_info(:dirty_io_schedulers))
    waiters = for _ <- 1..count, do: Task.async(fn -> Ticket.wait(ticket) end)
    eventually(fn -> Enum.all?(waiters, &(Process.info(&1.pid, :status) == {:status, :waiting})) end)
    refute Ticket.done?(ticket)
    file = File.open!(__ENV__.file, [:raw])
    assert Ticket.measure(ticket, fn -> :file.pread(file, 0, 4) end) == {:ok, "defm"}
    assert Task.await_many(waiters, :infinity) == List.duplicate(:completed, count)

    table = Enum.find(Snapshot.take().reads, &(&1.name == to_string(context.test)))
    assert [%{layer: 1, kind: "experts", source: :demand, completed_reads: 1, read_bytes: 4}] = table.cells
  end

  test "a wait that times out, or races the end of the read, leaves no message", %{ticket: ticket, tracker: tracker} do
    assert Ticket.wait(ticket, 1) == :pending
    Ticket.finish(ticket, 4)

    for _ <- 1..500 do
      racing = ReadTracker.ticket(tracker, 0, :attention, :prefetch, 4)
      spawn(fn -> Ticket.finish(racing, 4) end)
      Ticket.wait(racing, 0)
      assert Ticket.wait(racing) == :completed
    end

    refute_received _
  end

  test "errors, short reads and exceptions fail the read", %{tracker: tracker} do
    [error, short, raised] = tickets = for _ <- 1..3, do: ReadTracker.ticket(tracker, 0, :attention, :prefill, 4)
    assert Ticket.measure(error, fn -> :eof end) == :eof
    assert Ticket.measure(short, fn -> "ab" end) == "ab"
    assert_raise RuntimeError, fn -> Ticket.measure(raised, fn -> raise "no disk" end) end
    assert Enum.map(tickets, &Ticket.state/1) == [:failed, :failed, :failed]

    table = ReadTracker.snapshot(tracker)
    assert %{requested_reads: 4, requested_bytes: 16, completed_reads: 0} = ReadTracker.total(table)
    assert %{requested_reads: 3, failed_reads: 3, read_bytes: 2} = ReadTracker.total(table, kind: :attention)
  end

  test "a killed reader fails its read, and one that hands its read on does not", %{ticket: ticket} = context do
    test = self()
    reader = spawn(fn -> Ticket.measure(ticket, fn -> send(test, :reading) && Process.sleep(:infinity) end) end)
    assert_receive :reading, 60_000
    Process.exit(reader, :kill)
    assert Ticket.wait(ticket, 60_000) == :failed

    handed_on = ReadTracker.ticket(context.tracker, 0, :attention, :prefetch, 4)
    Task.await(Task.async(fn -> Ticket.begin(handed_on) end), :infinity)
    assert Ticket.wait(handed_on, 20) == :pending
  end

  test "a cell that the tracker lacks is an error, and its ticket still signals", %{tracker: tracker} do
    ticket = ReadTracker.ticket(tracker, 0, :unknown, :demand, 4)
    assert Ticket.status(ticket) == {:error, :invalid_argument}
    Ticket.finish(ticket, 4)
    assert Ticket.done?(ticket)
    assert ReadTracker.record_use(tracker, 2, :experts, 7, :hit) == {:error, :invalid_argument}
    assert ReadTracker.record_use(tracker, 1, :experts, 7, :miss) == :ok
  end
end
