"""Unmodified programs on MLX, with and without mlx-lm."""

import os
import subprocess
from pathlib import Path

import pytest
from scenes import ALONE, line_of

from devkit import causes
from support.command import run
from support.profiling import losses, profile

PROGRAM = "mlx_scenes.py"
MLX = os.environ.get("PERTOKEN_DEV_MLX")


@pytest.fixture(scope="module")
def ran(scenes):
    return scenes.profiled(PROGRAM, "healthy", "loop", "batch", "speculative", "reads", "slow_processor", "slow_reader")


def test_the_output_is_unchanged(ran, scenes):
    for scene, result in scenes.alone(PROGRAM, "healthy", "batch").items():
        assert ran.results[scene]["tokens"] == result["tokens"]


def test_each_token_is_its_own_steps_although_the_loop_runs_ahead(ran):
    assert ran.steps("healthy") == [("prefill", 4, 0), ("prefill", 1, 1)] + [("decode", 1, 1)] * 11 + [("other", 1, 0)]
    lane, times = ran.lane("healthy"), ran.results["healthy"]["times"]
    assert (lane["requests"]["finished"], lane["requests"]["output_tokens"]) == (1, len(times))
    # The program reads each token a pass late, so the two clocks cover all but one of the same passes.
    assert lane["phases"]["decode"]["tokens_per_second"] == pytest.approx(11 / (times[-1] - times[0]), rel=0.25)


def test_a_healthy_run_is_its_primitives(ran):
    decode = ran.lane("healthy")["phases"]["decode"]
    assert decode["ledger_ns"]["host"] < decode["wall_ns"] / 10
    assert (decode["ops"][0]["name"], decode["ops"][0]["count"]) == ("Matmul", 11 * (30 * 9 + 1))
    # Each of the model's 134.5 million weights is read once a token, in four bytes.
    assert decode["ops"][0]["bytes"] / 11 == pytest.approx(134.5e6 * 4, rel=0.02)
    counts = decode["counts"]
    assert (counts["evals"], counts["item_reads"], counts["blob_reads"]) == (11 + 1, 11, 0)
    assert counts["dispatches"] == sum(op["count"] for op in decode["ops"])
    assert 134.5e6 * 4 < counts["peak_memory_bytes"] / 11 <= ran.results["healthy"]["peak_bytes"]


def test_a_loop_of_the_users_own_is_followed_to_its_last_pass(ran):
    assert ran.steps("loop") == [("prefill", 5, 1)] + [("decode", 1, 1)] * 3
    ops = {op["name"]: op["count"] for op in ran.lane("loop")["phases"]["decode"]["ops"]}
    assert ops["Matmul"] == 3 * (2 * 9 + 1)


@pytest.mark.parametrize(("scene", "requests", "tokens"), [("batch", 3, 10), ("speculative", 1, 12)])
def test_other_loops_have_their_tokens(ran, scene, requests, tokens):
    made = ran.lane(scene)["requests"]
    assert (made["finished"], made["output_tokens"]) == (requests, tokens)
    assert sum(emitted for _, _, emitted in ran.steps(scene)) == tokens


@pytest.mark.parametrize(
    ("scene", "kind", "function", "code"),
    [
        ("reads", "syncs", "Checked.__call__", "isnan"),
        ("slow_processor", "sampling", "ban_words", "0.201"),
        ("slow_reader", "host", "save", "0.202"),
    ],
)
def test_a_mistake_is_the_top_finding_with_its_caller(ran, scene, kind, function, code):
    top = ran.findings(scene)[0]
    assert (top["kind"], top["caller"]) == (
        kind,
        {"function": function, "file": PROGRAM, "line": line_of(PROGRAM, code)},
    )


def test_a_busy_machine_does_not_excuse_a_read_in_every_layer(scenes):
    with causes.busy_processes(1, cpus=1):
        busy = scenes.profiled(PROGRAM, "reads", prefix=causes.pinned(1))
    kinds = [each["kind"] for each in busy.lane("reads")["phases"]["decode"]["verdict"]["findings"]]
    assert {"cpu_contention", "syncs"} <= set(kinds)


def test_without_mlx_lm_each_eval_is_a_step(pertoken):
    code = """if True:
        import mlx.core as mx
        a = mx.ones((64, 64))
        for _ in range(3):
            a = a @ a / 64
            mx.eval(a)
            a.tolist()
        try:
            mx.eval(mx.linalg.inv(mx.zeros((2, 2))))
        except RuntimeError:
            pass
        print(a.sum().item())
    """
    result, report = profile(pertoken, MLX, "-c", code, env=ALONE)
    other = report["phases"]["other"]
    assert (result.stdout, other["steps"], other["timed_steps"]) == ("4096.0\n", 5, 5)
    assert {op["name"]: op["count"] for op in other["ops"]}["Matmul"] == 3
    assert [other["counts"][name] for name in ("evals", "blob_reads", "item_reads")] == [5, 3, 1]
    assert other["counts"]["cold_allocs"] > 0


@pytest.fixture(scope="module")
def native_program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")
    mlx = Path(run([MLX, "-c", "import mlx; print(*mlx.__path__)"], check=True).stdout.strip())
    source = Path(__file__).parent / "programs/mlx_native.cpp"
    links = [f"-L{mlx}/lib", f"-Wl,-rpath,{mlx}/lib", "-lmlx"]
    subprocess.run(
        ["c++", "-std=c++20", "-DNDEBUG", f"-I{mlx}/include", source, *links, "-o", folder / "a"], check=True
    )
    return folder / "a"


def test_a_program_in_another_language_is_followed_too(pertoken, native_program):
    result, report = profile(pertoken, native_program)
    other = report["phases"]["other"]
    assert (result.stdout, other["steps"], other["counts"]["item_reads"], losses(report)) == ("512\n", 3, 3, {})
    assert {op["name"]: op["count"] for op in other["ops"]}["Matmul"] == 3


def test_an_unknown_version_gets_evals_and_a_note(pertoken, native_program, tmp_path):
    real = run(["ldd", native_program], check=True).stdout.split("libmlx.so => ")[1].split()[0]
    # The same library, but for the text of its version.
    data, version = (
        Path(real).read_bytes(),
        run([MLX, "-c", "import mlx.core as m; print(m.__version__)"]).stdout.strip(),
    )
    (tmp_path / "libmlx.so").write_bytes(data.replace(f"{version}\0".encode(), f"9{version[1:]}\0".encode()))
    folders = f"{tmp_path}:{next(Path(real).parents[2].glob('mlx*.libs'))}"
    result, report = profile(pertoken, native_program, env={"LD_LIBRARY_PATH": folders})
    other = report["phases"]["other"]
    assert (result.stdout, other["counts"]["evals"], other["ops"]) == ("512\n", 3, [])
    assert any(f"does not know the insides of MLX 9{version[1:]}" in note for note in report["notes"])
