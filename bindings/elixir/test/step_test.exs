defmodule Pertoken.StepTest do
  use ExUnit.Case
  import Pertoken.TestHelper
  alias Pertoken.{Snapshot, Step}

  setup do: Pertoken.set_enabled(true)

  defp steps_ended(phase), do: Snapshot.value(Snapshot.take(), "pertoken_steps", lane: 0, phase: phase) || 0

  @tag :moves
  test "processes that share threads and move between them keep their own steps" do
    work = fn amount ->
      Pertoken.step(:decode, fn step ->
        for _ <- 1..20 do
          Pertoken.count(:evals, amount)
          Pertoken.span(:sync, "outer", fn -> Pertoken.span(:sync, "inner", &move/0) end)
        end

        {:ok, counts} = Step.counts(step)
        {counts.evals, counts.sync_waits}
      end)
    end

    tasks = for amount <- 1..16, do: Task.async(fn -> work.(amount) end)
    assert Task.await_many(tasks, :infinity) == for(amount <- 1..16, do: {20 * amount, 20})
  end

  test "a process with no step counts for the only open one, and for none of several" do
    count_elsewhere = fn -> Task.await(Task.async(fn -> Pertoken.count(:commits) end), :infinity) end
    first = Step.begin(:decode)
    count_elsewhere.()
    second = Step.begin(:decode)
    count_elsewhere.()
    Pertoken.count(:commits)
    Task.await(Task.async(fn -> Step.join(second, fn -> Pertoken.count(:commits, 10) end) end), :infinity)
    Enum.each([first, second], &Step.finish/1)
    assert {{:ok, %{commits: 1}}, {:ok, %{commits: 10}}} = {Step.counts(first), Step.counts(second)}
  end

  test "a sync span counts at least the time that it slept" do
    step = Pertoken.step(:decode, &Pertoken.span(:sync, "wait", fn -> Process.sleep(5) && &1 end))
    assert {:ok, %{sync_waits: 1, sync_wait_ns: waited}} = Step.counts(step)
    assert waited > 4_900_000
  end

  test "an exception passes through, ends the step and leaves nothing in the process" do
    {before, keys} = {steps_ended(:mixed), Process.get_keys()}

    assert catch_throw(Pertoken.step(:mixed, fn -> Pertoken.span(:op, "f", [layer: 2], fn -> throw(:up) end) end)) ==
             :up

    assert {steps_ended(:mixed), Process.get_keys()} == {before + 1, keys}
  end

  test "the step of a process that is killed ends" do
    {test, before} = {self(), steps_ended(:other)}
    worker = spawn(fn -> Pertoken.step(:other, fn -> send(test, :in) && Process.sleep(:infinity) end) end)
    assert_receive :in
    Process.exit(worker, :kill)
    eventually(fn -> steps_ended(:other) != before end)
    assert steps_ended(:other) == before + 1
  end

  test "another process may finish a step, and its tokens may be set afterwards" do
    before = Snapshot.take()
    step = Step.begin(:prefill, input_tokens: 12)
    Task.await(Task.async(fn -> Step.finish(step) end), :infinity)
    Step.finish(step)
    Step.set_tokens(step, 12, 1)
    value = &Snapshot.value(Snapshot.since(Snapshot.take(), before), &1, lane: 0, phase: :prefill)
    assert Enum.map(~w(pertoken_steps pertoken_input_tokens pertoken_output_tokens), value) == [1, 12, 1]
  end
end
