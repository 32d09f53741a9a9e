defmodule Pertoken.NifTest do
  use ExUnit.Case
  alias Pertoken.{Counter, Gauge, Nif, Step}

  setup do: Pertoken.set_enabled(true)

  defp run_in_new_vm(code, options \\ []) do
    setup = "{:ok, _} = Application.ensure_all_started(:pertoken); Pertoken.set_enabled(true)\n"
    arguments = ["-pa", Application.app_dir(:pertoken, "ebin"), "-e", setup <> code]
    System.cmd("elixir", arguments, [stderr_to_stdout: true] ++ options)
  end

  test "a bad argument raises in the caller, whether pertoken is on or off" do
    {:ok, counter} = Counter.register("guarded")

    for enabled <- [true, false] do
      Pertoken.set_enabled(enabled)

      assert_raise ArgumentError, ~r/expected a line among \[:op, .*got: :gap/, fn ->
        Pertoken.span(:gap, "", &self/0)
      end

      assert_raise ArgumentError, fn -> Step.begin(:decode, input_tokens: 2 ** 32) end
      assert_raise ArgumentError, fn -> Step.begin(:decode, tokens: 1) end
      assert_raise ArgumentError, fn -> Counter.add(counter, -1) end
      assert_raise ArgumentError, fn -> Counter.add(%Counter{ref: 2 ** 31}, 1) end
      assert_raise FunctionClauseError, fn -> Pertoken.count(:evals, 1.5) end
    end

    assert Counter.value(counter) == 0
  end

  test "a handle of another kind records nothing" do
    {:ok, gauge} = Gauge.register("not_a_counter")
    assert Counter.add(%Counter{ref: gauge.ref}, 5) == :ok
    assert {Counter.value(%Counter{ref: gauge.ref}), Gauge.value(gauge)} == {0, 0.0}
  end

  test "no mix of arguments to any native function brings the VM down" do
    assert {"survived\n", 0} = run_in_new_vm(File.read!("test/support/arguments.exs"))
  end

  test "handles and an open span outlive a reload, and totals outlive an unload" do
    code = """
    {:ok, counter} = Pertoken.Counter.register("kept")
    Pertoken.Counter.add(counter)
    Pertoken.span(:sync, "reload", fn -> {:module, _} = :code.load_file(Pertoken.Nif) end)
    :code.purge(Pertoken.Nif)
    Pertoken.Counter.add(counter)

    Pertoken.step(:decode, fn ->
      true = :code.delete(Pertoken.Nif)
      :code.purge(Pertoken.Nif)
    end)

    Pertoken.Counter.add(counter, 10)
    {:ok, again} = Pertoken.Counter.register("kept")
    {:ok, counts} = Pertoken.read()
    IO.inspect({Pertoken.Counter.value(again), counts.sync_waits})
    """

    assert run_in_new_vm(code) == {"{2, 1}\n", 0}
  end

  @tag :tmp_dir
  test "after an upgrade to another copy of the library, old handles record nothing", %{tmp_dir: folder} do
    File.cp_r!(Application.app_dir(:pertoken), Path.join(folder, "pertoken"))

    code = """
    {:ok, old} = Pertoken.Counter.register("old")
    true = :code.replace_path(:pertoken, #{inspect(to_charlist(Path.join(folder, "pertoken/ebin")), limit: :infinity)})
    {:module, _} = :code.load_file(Pertoken.Nif)
    :code.purge(Pertoken.Nif)
    {:ok, new} = Pertoken.Counter.register("new")
    Pertoken.Counter.add(old, 10)
    Pertoken.Counter.add(new, 1)
    IO.inspect(Pertoken.Counter.value(new))
    """

    assert run_in_new_vm(code) == {"1\n", 0}
    File.rm_rf!(folder)
  end

  @tag :tmp_dir
  test "a first use waits on a dirty scheduler, and later ones need none", %{tmp_dir: folder} do
    pipe = Path.join(folder, "pipe")
    {_, 0} = System.cmd("mkfifo", [pipe])

    # Opening the pipe holds the only dirty scheduler for I/O, until the shell opens its other end.
    code = """
    defmodule Scene do
      def step_while_held(pipe) do
        shell = Port.open({:spawn_executable, "/bin/sh"}, args: ["-c", ~S(read line; : > "$0"), pipe])
        {holder, _} = spawn_monitor(fn -> :prim_file.open(pipe, [:read]) end)
        receive do: (:never -> :ok), after: (200 -> :ok)
        {stepper, _} = spawn_monitor(fn -> Pertoken.Nif.step_end(Pertoken.Nif.step_begin(nil, 1, 1, 1)) end)
        done = receive do: ({:DOWN, _, _, ^stepper, :normal} -> true), after: (2000 -> false)
        Port.command(shell, "\\n")
        receive do: ({:DOWN, _, _, ^holder, _} -> :ok)
        unless done, do: receive(do: ({:DOWN, _, _, ^stepper, :normal} -> :ok))
        done
      end
    end

    Enum.each([Port, Pertoken.Nif, :prim_file], &Code.ensure_loaded!/1)
    IO.inspect(for _ <- 1..2, do: Scene.step_while_held(#{inspect(pipe)}))
    """

    assert run_in_new_vm(code, env: [{"ERL_ZFLAGS", "+S 1:1 +SDio 1"}]) == {"[false, true]\n", 0}
    File.rm_rf!(folder)
  end

  test "a long name is cut, and the same name gives the same site" do
    name = String.duplicate("é", 1_000_000)
    assert Pertoken.span(:host, name, fn -> :result end) == :result
    assert Nif.name_find(9, name, -1) == Nif.name_register(9, name, -1)
    assert Nif.name_find(9, name, 0) == nil
  end
end
