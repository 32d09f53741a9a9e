"""The CUDA probe: on made-up records in each release's own layout, and on a GPU where there is one."""

import functools
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from devkit import llama_source, nvidia
from devkit.paths import ROOT
from support.command import run
from support.devices import compile_c, executions, only_phase, op_counts, probe, says, with_pertoken
from support.profiling import losses, profile

CHECK_PATH = ROOT / "tests/cuda/check.py"
CHECK = runpy.run_path(str(CHECK_PATH))
MS = 1_000_000
RECORDS = {"KERNEL": "Kernel", "COPY": "Memcpy", "PEER_COPY": "MemcpyPtoP", "FILL": "Memset", "DEVICE": "Device"}
ALONE = {"NVTX_INJECTION64_PATH": None, "CUDA_INJECTION64_PATH": None, "PERTOKEN_CUPTI": None}
each_release = pytest.mark.parametrize("release", nvidia.CUPTI_WHEELS)


def newest_records(headers: Path) -> list[str]:
    text = (headers / "cupti_activity.h").read_text()
    newest = {name: max(map(int, re.findall(rf"}} CUpti_Activity{name}(\d+);", text))) for name in RECORDS.values()}
    return [f"-D{macro}_RECORD=CUpti_Activity{name}{newest[name]}" for macro, name in RECORDS.items()]


@pytest.fixture(scope="module")
def scenes(build_dir, tmp_path_factory):
    """`scenes("12.0")` is the program that plays CUDA, linked to a stand-in for that release of CUPTI."""
    probe(build_dir, "cuda")

    @functools.cache
    def get(release: str = "13.0") -> Path:
        cupti, folder = nvidia.cupti(release), tmp_path_factory.mktemp("cupti")
        flags = ["-isystem", cupti.headers, "-isystem", nvidia.headers(), *newest_records(cupti.headers)]
        real = nvidia.cupti("13.0") if release == "13.5" else cupti
        naming = [f'-DREAL_CUPTI="{real.library}"', f"-Wl,-soname,{cupti.library.name}"]
        naming += ["-DOWN_WALK"] * (real != cupti)
        library = compile_c("stand_in_cupti.c", folder / cupti.library.name, "-shared", *naming, *flags)
        # A CUDA program has the C++ library loaded, and with it a demangler.
        linking = [library, f"-Wl,-rpath,{folder}", "-Wl,--no-as-needed", "-lstdc++", *with_pertoken(build_dir)]
        return compile_c("cuda_scenes.c", folder / "scenes", *flags, *linking)

    return get


def test_on_a_real_gpu(build_dir):
    probe(build_dir, "cuda")
    result = run([sys.executable, CHECK_PATH, "--prefix", build_dir], env=ALONE, timeout=600)
    if result.returncode == CHECK["SKIPPED"]:
        pytest.skip(result.stdout.strip())
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_gpus_workload_compiles(tmp_path):
    if (nvcc := CHECK["find_nvcc"]()) is None:
        pytest.skip("nvcc is not installed")
    assert CHECK["compile_workload"](nvcc, tmp_path, "sm_80").is_file()


def test_the_packed_check_has_a_command_that_finds_its_probes(build_dir, tmp_path):
    probe(build_dir, "cuda")
    run([sys.executable, CHECK_PATH, "--prefix", build_dir, "--pack", tmp_path], check=True)
    env = {**ALONE, "LD_LIBRARY_PATH": tmp_path / "needed"}
    command = [tmp_path / "bin/pertoken", "run", "--no-record", "--", "printenv", "CUDA_INJECTION64_PATH"]
    assert run(command, env=env, check=True).stdout == f"{probe(tmp_path, 'cuda')}\n"
    assert f"{tmp_path}/needed/libzstd" in run(["ldd", command[0]], env=env, check=True).stdout


@each_release
def test_the_gpus_check_holds_on_a_stand_in(pertoken, scenes, release):
    _, report = profile(pertoken, scenes(release), "workload", flags=["--step-on", "token"], env=ALONE)
    assert [claim for claim, holds in CHECK["findings"](report).items() if not holds] == []
    assert only_phase(report)["counts"]["commits"] == 8 * 10
    rows = [row for row in executions(pertoken) if row["step"] == "7"]
    assert {row["device"] for row in rows} == {"GPU 1 (Stand-in)"}
    assert {row["track"] for row in rows} == {"stream 7", "stream 8"}
    (work,) = (row for row in rows if row["name"] == "void work<2>(unsigned int*)")
    assert (work["shape"], int(work["run_ns"])) == ("96x10x7", pytest.approx(2 * MS, rel=0.011))
    assert {row["name"]: row["bytes"] for row in rows if row["bytes"]} == {
        "Memset": "4096",
        "Memcpy HtoD (Pinned -> Device)": "4096",
        "Memcpy DtoH (Device -> Pinned)": "4096",
    }


@each_release
def test_copies_go_to_their_lines_and_failed_calls_count_for_nothing(pertoken, scenes, release):
    _, report = profile(pertoken, scenes(release), "copies", env=ALONE)
    phase = only_phase(report)
    lines = [phase["ledger_ns"][line] for line in ("op", "transfer", "comm")]
    assert lines == pytest.approx([1 * MS, 2 * MS, 4 * MS], rel=0.011)
    assert [phase["counts"][name] for name in ("dispatches", "cold_allocs", "sync_waits")] == [0, 0, 2]
    assert losses(report) == {}


def test_a_kernel_belongs_to_the_step_that_launched_it(pertoken, scenes):
    _, report = profile(pertoken, scenes(), "ahead", env=ALONE)
    expected = [n * 10 * MS for n in range(1, 7)]
    assert [step["ledger_ns"]["op"] for step in report["steps"]] == pytest.approx(expected, rel=0.011)


def test_an_engine_that_times_its_own_ops_has_nothing_counted_twice(pertoken, scenes):
    _, report = profile(pertoken, scenes(), "self_timed", env=ALONE)
    phase = only_phase(report)
    assert (phase["timed_steps"], executions(pertoken), losses(report)) == (6, [], {})
    assert not any(phase["counts"].values())


def test_every_leaves_the_other_steps_their_counts_and_no_ops(pertoken, scenes):
    _, report = profile(pertoken, scenes(), "ahead", flags=["--every", 3], env=ALONE)
    assert (only_phase(report)["counts"]["dispatches"], losses(report)) == (6, {})
    assert [row["step"] for row in executions(pertoken)] == ["0", "3"]


def test_a_graph_may_fill_several_buffers(pertoken, scenes):
    _, report = profile(pertoken, scenes(), "large_graph", env=ALONE)
    phase = only_phase(report)
    assert (op_counts(phase), losses(report)) == ({"plain": 12_000}, {})
    assert (phase["counts"]["dispatches"], phase["counts"]["commits"]) == (12_000, 1)


def test_a_forked_child_repeats_nothing(pertoken, scenes):
    _, report = profile(pertoken, scenes(), "forked", env=ALONE)
    assert (op_counts(only_phase(report)), losses(report)) == ({"plain": 2}, {})


@pytest.mark.parametrize(
    ("fault", "reason", "loss"),
    [
        ("dropped", "dropped records", "missed_op"),
        ("backwards", "no usable timestamps", "invalid_timestamp"),
        ("overlong", "outlasting later work", "invalid_timestamp"),
        ("silent", "sent no record", "missed_op"),
    ],
)
def test_a_step_that_lost_a_record_keeps_only_its_counts(pertoken, scenes, fault, reason, loss):
    _, report = profile(pertoken, scenes(), "faulty", env={**ALONE, "FAULT": fault})
    phase = only_phase(report)
    assert (phase["steps"], phase["timed_steps"], phase["counts"]["dispatches"]) == (3, 2, 3 + (fault == "overlong"))
    assert losses(report) == {loss: 1}
    assert says(report, reason)


def test_a_gpu_that_cannot_be_traced_degrades_to_counts(pertoken, scenes):
    _, report = profile(pertoken, scenes(), "ahead", env={**ALONE, "FAULT": "no tracing"})
    assert only_phase(report)["counts"]["dispatches"] == 6
    assert "op" in only_phase(report)["unmeasured"]
    assert says(report, "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"FAULT": "held"}, "another tool holds CUPTI"),
        ({"FAULT": "CUDA 14", "PERTOKEN_CUPTI": "libcupti.so.13"}, "is not the CUPTI of CUDA 12 or 13"),
        ({"PERTOKEN_CUPTI": "libm.so.6"}, "is not the CUPTI of CUDA 12 or 13"),
        ({"PERTOKEN_CUPTI": "absent.so"}, "names absent.so, which cannot be loaded"),
    ],
)
def test_without_cupti_the_program_runs_and_the_report_says_why(pertoken, scenes, changes, reason):
    _, report = profile(pertoken, scenes(), "ahead", env={**ALONE, **changes})
    assert (only_phase(report)["steps"], report["devices"]) == (6, [])
    assert says(report, reason)


@each_release
def test_the_real_cupti_has_all_that_the_probe_calls(pertoken, build_dir, release):
    if CHECK["gpu_count"]():
        pytest.skip("this is about a machine without a GPU, where CUPTI refuses a subscriber")
    probe(build_dir, "cuda")
    script = "import ctypes, os; assert ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection() == 1"
    env = {**ALONE, "PERTOKEN_CUPTI": nvidia.cupti(release).library}
    _, report = profile(pertoken, sys.executable, "-c", script, env=env)
    assert says(report, f"{env['PERTOKEN_CUPTI'].name} failed with")


def test_ggmls_launches_and_captured_graphs_get_their_nodes(pertoken, scenes, llama, build_dir, tmp_path):
    cupti, ggml = scenes().with_name("libcupti.so.13"), llama_source.unpacked(llama_source.RELEASE) / "ggml"
    libraries, headers = llama().tool("llama-bench").parent, nvidia.cupti("13.0").headers
    flags = [
        flag for each in (headers, nvidia.headers(), ggml / "include", ggml / "src") for flag in ("-isystem", each)
    ]
    flags += [
        *newest_records(headers),
        cupti,
        f"-L{libraries}",
        "-lggml-base",
        f"-Wl,-rpath,{cupti.parent}:{libraries}",
    ]
    # As a library, since a program's own functions cannot be interposed.
    back_end = compile_c(
        "ggml_on_cuda.cpp", tmp_path / "libback.so", "-shared", *flags, *with_pertoken(build_dir), "-lstdc++"
    )
    run(["gcc", back_end, "-o", tmp_path / "engine"], check=True)
    _, report = profile(pertoken, tmp_path / "engine", env=ALONE)

    fused = ("MUL_MAT+MUL_MAT+SWIGLU", "blk.7.ffn_up.weight", "7")
    rows = executions(pertoken)
    assert [(row["name"], row["weight"], row["layer"]) for row in rows] == 4 * [
        ("RMS_NORM", "", "7"),
        fused,
        fused,
        ("cublas_gemm", "", ""),
    ]
    assert [int(row["run_ns"]) for row in rows] == pytest.approx(4 * [MS, MS, 3 * MS, 2 * MS], rel=0.002)
    step_bytes = sum(int(row["bytes"] or 0) for row in rows[-4:])
    assert step_bytes == pytest.approx(2 * 512 * 512 * 4, rel=0.01)
    assert only_phase(report)["limit"]["tokens_per_second"] == pytest.approx(2e9 / step_bytes)


def test_cupti_is_found_where_pip_put_it(pertoken, scenes, build_dir, tmp_path):
    script = "import ctypes, os; ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection()"
    env = {**ALONE, "HOME": tmp_path, "VIRTUAL_ENV": tmp_path / "venv"}
    if not says(profile(pertoken, sys.executable, "-c", script, env=env)[1], "CUDA is not recorded"):
        pytest.skip("this machine has a GPU, and a CUPTI of its own")
    folder = tmp_path / "venv/lib/python3.12/site-packages/nvidia/cu13/lib"
    folder.mkdir(parents=True)
    shutil.copy(scenes().with_name("libcupti.so.13"), folder)
    assert not says(profile(pertoken, sys.executable, "-c", script, env=env)[1], "CUPTI")
