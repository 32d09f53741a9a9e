defmodule PertokenTest do
  # The switch belongs to the VM, so no test here or elsewhere is async.
  use ExUnit.Case
  import ExUnit.CaptureIO
  alias Pertoken.{Request, Step}

  doctest Pertoken

  setup do
    Pertoken.set_enabled(true)
    Pertoken.reset()
  end

  test "the application has the version of the project" do
    assert File.read!("../../CMakeLists.txt") =~ "pertoken VERSION #{Pertoken.version()} "
  end

  test "evals, item reads and blob reads are counted until a reset" do
    Pertoken.count(:evals)
    Pertoken.count(:item_reads, 2)
    Pertoken.count(:blob_reads, 3)
    Pertoken.count(:evictions, 4)
    assert {:ok, %{evals: 1, item_reads: 2, blob_reads: 3, evictions: 4, dispatches: 0}} = Pertoken.read()
    assert Pertoken.reset() == :ok
    assert {:ok, %{evals: 0, item_reads: 0, blob_reads: 0, evictions: 0}} = Pertoken.read()
  end

  test "no count of many processes is lost" do
    1..50
    |> Task.async_stream(fn _ -> for _ <- 1..1000, do: Pertoken.count(:evals) end, timeout: :infinity)
    |> Stream.run()

    assert {:ok, %{evals: 50_000}} = Pertoken.read()
  end

  test "while it is off, functions run and nothing is recorded" do
    Pertoken.count(:evals)
    Pertoken.set_enabled(false)
    request = Request.begin()

    result =
      Pertoken.step(:decode, fn step ->
        assert Request.join(request, step) == :ok
        assert Step.set_tokens(step, 1, 2) == :ok
        Pertoken.span(:sync, "wait", fn -> {Pertoken.count(:evals), :result} end)
      end)

    assert result == {:ok, :result}
    assert Pertoken.read() == {:error, :not_initialized}
    assert Pertoken.reset() == :ok
    Pertoken.set_enabled(true)
    assert {:ok, %{evals: 1, sync_waits: 0}} = Pertoken.read()
  end

  test "a labelled snapshot prints one line, or how to switch it on" do
    Pertoken.count(:evals, 7)
    assert capture_io(:stderr, fn -> Pertoken.snapshot("token 3") end) =~ ~r/\Atoken 3: .* evals=7 item_reads=0 .*\n\z/
    Pertoken.set_enabled(false)
    assert capture_io(fn -> Pertoken.snapshot(:warm, :stdio) end) =~ ~r/\Awarm: .*enabled: true.*PERTOKEN=1\n\z/
  end

  test "a label stays one line of text" do
    for enabled <- [true, false], label <- ["a\nb\e[2J", <<255, 0>>] do
      Pertoken.set_enabled(enabled)
      assert capture_io(fn -> Pertoken.snapshot(label, :stdio) end) =~ ~r/\A[ -~]+\n\z/
    end
  end
end
