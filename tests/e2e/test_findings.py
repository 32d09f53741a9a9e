"""Streaming, experts and limits on real programs. Nothing here depends on how long anything takes."""

import os
import resource
import shutil
from pathlib import Path

import pytest

from support.command import run
from support.profiling import losses, profile, report_of

SEEDED = ["-p", "Hello", "--ignore-eos", "-s", 1, "--temp", 0.8, "-t", 1]
OPS_A_TOKEN = 54
WIDTH = 256
VOCABULARY = 8192
EXPERT_BYTES = 3 * WIDTH * 768


@pytest.fixture(scope="module")
def engine(build_dir, tmp_path_factory) -> list[Path]:
    program = build_dir / "bin/moe_engine"
    if not program.is_file():
        pytest.skip("the reference engine was not built: it needs Vulkan and glslangValidator")
    return [program, tmp_path_factory.mktemp("moe") / "model.bin"]


@pytest.mark.parametrize("name", ["moe_engine", "moe_engine_static"])
def test_the_engines_ops_are_counted_once_and_its_reads_add_up(pertoken, engine, lavapipe, name):
    program, weights = engine
    _, report = profile(pertoken, program.with_name(name), weights, "--tokens", 13, env=lavapipe)
    assert not losses(report)
    decode = report["phases"]["decode"]
    assert decode["timed_steps"] == 12
    assert sum(op["count"] for op in decode["ops"]) == decode["counts"]["dispatches"] == 12 * OPS_A_TOKEN
    assert decode["counts"]["commits"] == decode["counts"]["sync_waits"] == 12 * 4
    assert {span["count"] for span in decode["spans"] if span["name"] in ("submit", "wait for fence")} == {12 * 4}
    assert [device["ops"] for device in report["devices"]] == [(1 + 4 + 12) * OPS_A_TOKEN]
    [output] = [op for op in decode["ops"] if op["name"] == "output"]
    assert output["flops"] == 12 * 2 * WIDTH * VOCABULARY
    assert output["bytes"] == 12 * (WIDTH * VOCABULARY + 4 * (WIDTH + VOCABULARY))
    assert all(op["bytes"] > 0 and op["flops"] > 0 for op in decode["ops"])
    assert report_of(pertoken, "run.ptk", "--bandwidth", 10)["phases"]["decode"]["limit"]["tokens_per_second"] > 0

    reads = decode["reads"]
    assert reads["bytes"] == reads["reads"] * EXPERT_BYTES > 0
    assert sum(reads["prefetches"].values()) == sum(c["reads"] for c in reads["cells"] if c["source"] == "prefetch")
    assert reads["prefetches"]["on_time"] + reads["prefetches"]["late"] > 0
    [experts] = decode["experts"]
    assert [(layer["layer"], layer["uses"]) for layer in experts["layers"]] == [(1, 24), (2, 24), (3, 24)]
    text = pertoken("report", "run.ptk", "--reads", "--experts", "--slow", check=True).stdout
    assert all(row in text for row in ("prefetches", "kind expert", "layer 3", "a cache of"))


def test_no_fault_changes_the_tokens_or_breaks_a_rule_of_vulkan(engine, lavapipe, tmp_path):
    env = {**lavapipe, "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation", "PERTOKEN": 1, "PERTOKEN_DIR": tmp_path}
    tokens = {}
    for fault in ("none", "sync", "alloc", "encode", "read-back", "no-prefetch", "sampler", "stall"):
        # The stall comes with the 21st token.
        count = 22 if fault in ("none", "stall") else 8
        result = run([*engine, "--tokens", count, "--fault", fault], env=env, check=True)
        assert "Validation" not in result.stdout + result.stderr
        tokens[fault] = result.stdout.splitlines()[0].split()[1:]
        assert tokens[fault] == tokens["none"][:count]
    assert len(set(tokens["none"])) > 4


@pytest.mark.parametrize("value", ["99999999999", "0", "-1", "3x", ""])
def test_the_engine_refuses_a_count_that_it_cannot_use(engine, value):
    result = run([*engine, "--tokens", value])
    assert (result.returncode, result.stdout) == (2, "")
    assert "cannot use --tokens" in result.stderr


def test_the_engine_leaves_a_file_that_is_not_its_model_alone(engine, lavapipe, tmp_path):
    (tmp_path / "notes").write_text("mine")
    result = run([engine[0], tmp_path / "notes"], env=lavapipe)
    assert (result.returncode, (tmp_path / "notes").read_text()) == (2, "mine")
    assert "is not this engine's model" in result.stderr


def test_llama_experts_are_recorded_only_when_asked_for(pertoken, llama, model):
    command = [*llama().completion, "-m", model("moe"), *SEEDED, "-n", 21]
    plain, report = profile(pertoken, *command, text=False)
    assert "experts" not in report["phases"]["decode"]
    asked, report = profile(pertoken, *command, flags=["--experts"], text=False)
    assert asked.stdout == plain.stdout
    [experts] = report["phases"]["decode"]["experts"]
    assert [layer["layer"] for layer in experts["layers"]] == [0, 1, 2, 3]
    for layer in experts["layers"]:
        chosen = dict(layer["chosen"])
        assert set(chosen) <= set(range(8))
        assert sum(chosen.values()) == layer["uses"] == 20 * 2
        assert layer["uses"] - len(chosen) <= layer["lru_hits"][-1] <= layer["uses"]
    prefill = report["phases"]["prefill"]
    assert sum(dict(prefill["experts"][0]["layers"][0]["chosen"]).values()) == 2 * prefill["input_tokens"]


def reads_from_storage(path: Path) -> bool:
    with path.open("rb") as file:
        os.fdatasync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_inblock
        file.read()
    return resource.getrusage(resource.RUSAGE_SELF).ru_inblock > before


def test_llama_weights_that_are_paged_in_again_show_as_bytes_from_storage(pertoken, llama, model, tmp_path):
    copy = Path(shutil.copy(model("small", "--layers", 2, "--vocab", 4096), tmp_path / "model.gguf"))
    if not reads_from_storage(copy):
        pytest.skip("the temporary folder is not on storage whose reads the kernel counts")
    run(["cc", "-shared", "-fPIC", "-o", tmp_path / "evict.so", Path(__file__).parent / "programs/evict.c"], check=True)
    env = {"LD_PRELOAD": tmp_path / "evict.so", "EVICT": copy}
    _, report = profile(pertoken, *llama().completion, "-m", copy, *SEEDED, "-n", 12, env=env)
    storage = report["phases"]["decode"]["storage"]
    assert storage["bytes"] > copy.stat().st_size / 2
    assert "estimated_stall_ns" in storage
    assert "estimated stall" in pertoken("report", "run.ptk", check=True).stdout


def test_the_bandwidth_is_measured_once_and_kept_in_the_recording(pertoken, llama, model, tmp_path):
    command = [*llama().completion, "-m", model("tiny"), *SEEDED, "-n", 4]
    env = {"XDG_CACHE_HOME": tmp_path / "cache"}
    _, report = profile(pertoken, *command, env=env)
    [cached] = (tmp_path / "cache/pertoken").iterdir()
    measured, was_disturbed = cached.read_text().split()
    assert (
        measured == report["facts"]["memory_bandwidth_at_least" if was_disturbed == "1" else "memory_bandwidth"] != "0"
    )
    assert int(report["facts"]["cores"]) == len(os.sched_getaffinity(0))

    cached.write_text("8000000000 0\n")
    _, report = profile(pertoken, *command, env=env)
    given = report_of(pertoken, "--bandwidth=cpu=0.5", "run.ptk", "--bandwidth", 900)
    for each, bandwidth in ((report, 8e9), (given, 0.5e9)):
        decode = each["phases"]["decode"]
        bytes_a_token = sum(op["bytes"] for op in decode["ops"]) / decode["output_tokens"]
        assert decode["limit"]["tokens_per_second"] == pytest.approx(bandwidth / bytes_a_token)


@pytest.mark.parametrize("value", ["fast", "0", "-3", "nan", "cpu=", "9GB"])
def test_a_bandwidth_that_is_no_rate_is_refused(pertoken, value):
    result = pertoken("run", f"--bandwidth={value}", "--", "true")
    assert result.returncode == 2
    assert "--bandwidth takes GB/s" in result.stderr
