"""Rust and Elixir programs that depend on the bindings from outside the checkout, under `pertoken run`."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from devkit import bindings
from support.checkout import repository_in
from support.command import run
from support.pins import binding_lines, check_pinned

CARGO_TOML = """
[package]
name = "engine"
version = "1.0.0"
edition = "2021"

[lib]
name = "plugin"
crate-type = ["cdylib"]

[dependencies]
pertoken = {{ {source} }}
"""

# It has more thread-local storage than glibc could give to a library that uses the initial-exec model.
PLUGIN = """
thread_local!(static SCRATCH: std::cell::Cell<[u8; 65536]> = const { std::cell::Cell::new([0; 65536]) });

#[no_mangle]
pub extern "C" fn record() -> u64 {
    static CALLS: pertoken::Counter = pertoken::Counter::new("calls");
    SCRATCH.with(|scratch| CALLS.add(1 + u64::from(std::hint::black_box(scratch).get()[0])));
    CALLS.value()
}
"""

UNLOAD = """
import ctypes, _ctypes, sys, threading

def use():
    plugin = ctypes.CDLL(sys.argv[1])
    print(plugin.record())
    _ctypes.dlclose(plugin._handle)

for _ in range(2):
    thread = threading.Thread(target=use)
    thread.start()
    thread.join()
"""

MIX_EXS = """
defmodule Engine.MixProject do
  use Mix.Project
  def project, do: [app: :engine, version: "1.0.0", deps: [{{:pertoken, {source}}}]]
end
"""

CONFIG = """
import Config
config :pertoken, enabled: System.get_env("BY_CONFIG") == "yes"
"""

# Were spans put on the threads that end them, the outer one would take the inner one's time, as encode precedes sync.
MOVING = """
move = fn scheduler ->
  :erlang.process_flag(:scheduler, scheduler)
  :erlang.yield()
  ^scheduler = :erlang.system_info(:scheduler_id)
end

engine = fn name ->
  lane = Pertoken.Lane.new(name)
  for _ <- 1..3 do
    move.(1)
    Pertoken.step(:decode, [lane: lane], fn ->
      Pertoken.span(:encode, "outer", fn ->
        Pertoken.span(:sync, "inner", fn -> move.(2); Process.sleep(20) end)
        Pertoken.span(:op, name, fn -> move.(3) end)
        move.(4)
      end)
    end)
  end
end

~w(a b) |> Enum.map(&Task.async(fn -> engine.(&1) end)) |> Task.await_many(:infinity)
"""


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture(scope="module")
def url(tmp_path_factory) -> str:
    return repository_in(tmp_path_factory.mktemp("repository")).as_uri()


@pytest.fixture(scope="module", params=["path", "git"])
def rust_target(request, url, tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("rust")
    source = f'path = "{bindings.RUST}"' if request.param == "path" else f'git = "{url}"'
    main = (bindings.RUST / "examples/engine.rs").read_text()
    write(folder, {"Cargo.toml": CARGO_TOML.format(source=source), "src/main.rs": main, "src/lib.rs": PLUGIN})
    env = {**bindings.rust_env(), "CARGO_HOME": folder / "home", "CARGO_TARGET_DIR": None}
    profile = "release" if request.param == "git" else "dev"
    run(["cargo", "build", "--profile", profile], cwd=folder, env=env, timeout=800, check=True)
    return folder / "target" / profile.replace("dev", "debug")


def mix_project(folder: Path, source: str) -> dict:
    """The options with which `mix` runs in a project that has pertoken from `source`."""
    write(folder, {"mix.exs": MIX_EXS.format(source=source), "config/runtime.exs": CONFIG})
    options = {"cwd": folder, "env": {**bindings.elixir_env(), "MIX_BUILD_ROOT": None, "MIX_HOME": folder / "home"}}
    run(["mix", "do", "deps.get,", "compile"], timeout=800, check=True, **options)
    return options


@pytest.fixture(scope="module")
def mix(url, tmp_path_factory) -> dict:
    return mix_project(tmp_path_factory.mktemp("elixir"), f'git: "{url}", subdir: "bindings/elixir"')


def record(pertoken, *command, **options) -> tuple[str, dict]:
    """What the program printed, and its report."""
    recording = pertoken.cwd / "run.ptk"
    printed = pertoken("run", "-o", recording, "--", *command, check=True, **options).stdout
    return printed, json.loads(pertoken("report", recording, "--json", "--requests", check=True).stdout)


def check_toy_engine(printed: str, report: dict, model: str) -> None:
    assert printed == "9 fusions\n"
    assert not any(report["losses"].values())
    assert [lane["model"] for lane in report["lanes"]] == [model]
    requests = report["lanes"][0]["requests"]
    assert (requests["count"], requests["finished"], requests["output_tokens"]) == (1, 1, 9)
    assert [(row["slot"], row["cached_tokens"], row["ending"]) for row in report["requests"]] == [(2, 4, "length")]
    prefill, decode = report["phases"]["prefill"], report["phases"]["decode"]
    assert (prefill["steps"], prefill["input_tokens"]) == (1, 12)
    assert (decode["steps"], decode["timed_steps"], decode["output_tokens"]) == (8, 8, 8)
    assert (decode["counts"]["dispatches"], decode["counts"]["sync_waits"]) == (16, 8)
    assert sum(decode["ledger_ns"].values()) == decode["timed_wall_ns"]
    assert all(decode["ledger_ns"][line] > 0 for line in ("op", "encode", "sync", "sample"))
    assert {op["name"]: op["count"] for op in decode["ops"]} == dict.fromkeys(["matmul", "softmax", "rope", "norm"], 8)
    assert [(device["name"], device["ops"]) for device in report["devices"]] == [("toy device", 18)]
    metrics = {metric["name"]: metric for metric in report["metrics"]}
    assert (metrics["planner_fusions"]["value"], metrics["autotune_tile_size"]["sum"]) == (9, 9 * 32)
    assert [cell["read_bytes"] for cell in report["reads"][0]["cells"]] == [9 * 4096]


def needs_libstdcxx(library: Path) -> bool:
    return "libstdc++" in run(["readelf", "--dynamic", library], check=True).stdout


def test_run_reports_a_rust_program(pertoken, rust_target):
    check_toy_engine(*record(pertoken, rust_target / "engine"), "toy-rust")
    assert not needs_libstdcxx(rust_target / "engine")


def test_a_rust_plugin_keeps_its_totals_and_its_threads_end_safely_after_dlclose(rust_target):
    assert run([sys.executable, "-c", UNLOAD, rust_target / "libplugin.so"], check=True).stdout == "1\n2\n"


@pytest.mark.parametrize("way", ["package", "vendor"])
def test_the_crate_stands_alone_and_builds_offline(pertoken, tmp_path, way):
    checkout, engine = repository_in(tmp_path / "checkout"), tmp_path / "engine"
    options = {"env": {**bindings.rust_env(), "CARGO_TARGET_DIR": None}, "check": True, "timeout": 800}
    write(engine, {"src/main.rs": (bindings.RUST / "examples/engine.rs").read_text(), "src/lib.rs": ""})
    if way == "package":
        run(["cargo", "package", "--offline", "--no-verify"], cwd=checkout / "bindings/rust", **options)
        run(["tar", "-xf", next(checkout.glob("bindings/rust/target/package/*.crate"))], cwd=engine, check=True)
        write(engine, {"Cargo.toml": CARGO_TOML.format(source=f'path = "{next(engine.glob("pertoken-*"))}"')})
    else:
        options["env"]["CARGO_HOME"] = tmp_path / "home"
        write(engine, {"Cargo.toml": CARGO_TOML.format(source=f'git = "{checkout.as_uri()}"')})
        write(engine, {".cargo/config.toml": run(["cargo", "vendor"], cwd=engine, **options).stdout})
        shutil.rmtree(tmp_path / "home")
    shutil.rmtree(checkout)
    run(["cargo", "build", "--offline"], cwd=engine, **options)
    check_toy_engine(*record(pertoken, engine / "target/debug/engine"), "toy-rust")


def test_the_files_of_the_hex_package_stand_alone(pertoken, tmp_path):
    """Debian has no Hex, so this takes the files that `mix hex.build` would."""
    checkout = repository_in(tmp_path / "checkout")
    options = {"cwd": checkout / "bindings/elixir", "env": bindings.elixir_env(), "check": True}
    run(["mix", "pertoken.copy_sources"], **options)
    listing = "Enum.each(Mix.Project.config()[:package][:files], &IO.puts/1)"
    names = run(["mix", "run", "--no-compile", "--no-start", "-e", listing], **options).stdout.split()
    (tmp_path / "package").mkdir()
    run(["cp", "-a", *names, tmp_path / "package"], **options)
    shutil.rmtree(checkout)
    mix = mix_project(tmp_path / "engine", 'path: "../package"')
    check_toy_engine(*record(pertoken, "mix", "run", bindings.ELIXIR / "examples/engine.exs", **mix), "toy-elixir")


def test_run_reports_an_elixir_program(pertoken, mix):
    check_toy_engine(*record(pertoken, "mix", "run", bindings.ELIXIR / "examples/engine.exs", **mix), "toy-elixir")
    assert not needs_libstdcxx(mix["cwd"] / "_build/dev/lib/pertoken/priv/pertoken_nif.so")


def test_a_release_with_pertoken_by_path_runs_without_its_sources(pertoken, tmp_path):
    sources = tmp_path / "sources"
    checkout = repository_in(sources / "pertoken")
    options = mix_project(sources / "engine", 'path: "../pertoken/bindings/elixir"')
    run(["mix", "release", "--path", tmp_path / "release"], check=True, **options)
    assert run(["git", "status", "--porcelain", "--ignored"], cwd=checkout, check=True).stdout == ""
    shutil.rmtree(sources)
    script = f'Code.eval_file("{bindings.ELIXIR}/examples/engine.exs")'
    engine = [tmp_path / "release/bin/engine", "eval", script]
    check_toy_engine(*record(pertoken, *engine, env=options["env"]), "toy-elixir")


def test_spans_keep_their_nesting_and_their_step_when_processes_move_between_schedulers(pertoken, mix):
    _, report = record(pertoken, "mix", "run", "-e", MOVING, **mix)
    assert not any(report["losses"].values())
    assert sorted(lane["model"] for lane in report["lanes"]) == ["a", "b"]
    for lane in report["lanes"]:
        decode = lane["phases"]["decode"]
        assert decode["ledger_ns"]["sync"] >= 3 * 19_000_000
        assert [(op["name"], op["count"]) for op in decode["ops"]] == [(lane["model"], 3)]


def test_an_elixir_wait_makes_its_prefetch_late_and_takes_the_time_from_the_span_around_it(pertoken, mix):
    code = """
    alias Pertoken.{ReadTracker, Ticket}
    {:ok, tracker} = ReadTracker.register("experts", 1)
    for {item, around} <- [{1, & &1.()}, {2, &Pertoken.span(:op, "expert", &1)}] do
      Pertoken.step(:decode, fn ->
        ticket = ReadTracker.ticket(tracker, 0, "gate", :prefetch, 4, item: item)
        Ticket.begin(ticket)
        :pending = around.(fn -> Ticket.wait(ticket, 20) end)
        Ticket.finish(ticket, 4)
      end)
    end
    """
    decode = record(pertoken, "mix", "run", "-e", code, **mix)[1]["phases"]["decode"]
    assert (decode["reads"]["prefetches"]["late"], decode["reads"]["prefetches"]["unused"]) == (2, 0)
    assert min(decode["reads"]["wait_ns"], decode["ledger_ns"]["read"]) >= 2 * 19_000_000


def test_an_elixir_read_stalls_the_step_only_in_the_process_that_began_it(pertoken, mix):
    code = """
    alias Pertoken.{ReadTracker, Step, Ticket}
    {:ok, tracker} = ReadTracker.register("experts", 1)
    read = fn -> Ticket.measure(ReadTracker.ticket(tracker, 0, "gate", :demand, 1), fn -> Process.sleep(20) end) end
    Pertoken.step(:prefill, fn step -> Task.await(Task.async(fn -> Step.join(step, read) end)) end)
    Pertoken.step(:decode, read)
    """
    phases = record(pertoken, "mix", "run", "-e", code, **mix)[1]["phases"]
    assert phases["prefill"]["reads"]["stalled_ns"] == 0
    assert phases["decode"]["reads"]["stalled_ns"] >= 19_000_000


def test_the_public_names_of_both_stay():
    check_pinned("bindings.txt", binding_lines())


@pytest.mark.parametrize("switch", [{}, {"BY_CONFIG": "yes"}, {"PERTOKEN": "1"}], ids=["off", "config", "environment"])
def test_the_config_or_the_environment_switches_elixir_on_and_shares_it(mix, switch, tmp_path):
    code = """
    Pertoken.count(:evals)
    shared = Path.wildcard(Path.join(System.get_env("PERTOKEN_DIR"), "**")) != []
    IO.inspect({with({:ok, counts} <- Pertoken.read(), do: counts.evals), shared})
    """
    env = {**mix["env"], "PERTOKEN": None, "PERTOKEN_DIR": tmp_path, **switch}
    printed = run(["mix", "run", "-e", code], cwd=mix["cwd"], env=env, check=True).stdout
    assert printed == ("{1, true}\n" if switch else "{{:error, :not_initialized}, false}\n")


@pytest.mark.parametrize("tool", ["cargo", "mix"])
def test_a_missing_compiler_is_named_with_the_fix(tool, tmp_path):
    folder, env = (bindings.RUST, bindings.rust_env()) if tool == "cargo" else (bindings.ELIXIR, bindings.elixir_env())
    env = {**env, "CXX": "no-such-compiler", "CARGO_TARGET_DIR": tmp_path, "MIX_BUILD_ROOT": tmp_path}
    result = run([tool, "build" if tool == "cargo" else "compile"], cwd=folder, env=env)
    assert result.returncode != 0
    assert "no-such-compiler" in result.stderr
    assert "needs a C++20 compiler" in result.stderr
