ExUnit.start(assert_receive_timeout: 30_000)

defmodule Pertoken.TestHelper do
  @doc "Moves the calling process to the next scheduler thread, with the flag that OTP's own tests use."
  def move do
    next = rem(:erlang.system_info(:scheduler_id), System.schedulers_online()) + 1
    :erlang.process_flag(:scheduler, next)
    :erlang.yield()
    ^next = :erlang.system_info(:scheduler_id)
  end

  @doc "Waits, within the test's own time limit, until `condition` holds."
  def eventually(condition) do
    Stream.repeatedly(fn -> Process.sleep(1) end) |> Enum.find(fn _ -> condition.() end)
  end
end

# The tests of moving need two schedulers, even on one core.
if System.schedulers_online() < 2, do: ExUnit.configure(exclude: [:moves])
