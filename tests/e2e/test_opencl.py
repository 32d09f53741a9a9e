"""The OpenCL layer on PoCL, with programs whose work is known and with clpeak."""

import shutil
from pathlib import Path

import pytest

from devkit.paths import cache_dir
from support.command import run
from support.devices import compile_c, executions, only_phase, op_counts, probe, says, with_pertoken
from support.perfetto import inflated
from support.profiling import losses, profile

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
LOADER = "libOpenCL.so.1"
MS = 1_000_000
TOKEN_COUNTS = {"dispatches": 2, "copies": 4, "barriers": 1, "commits": 2, "cold_allocs": 1, "sync_waits": 1}


@pytest.fixture(scope="module")
def pocl(build_dir) -> dict:
    probe(build_dir, "opencl")
    if not POCL.is_file():
        pytest.skip("PoCL is not installed (on Debian, pocl-opencl-icd)")
    return {"OCL_ICD_VENDORS": POCL, "POCL_CACHE_DIR": cache_dir() / "pocl", "OPENCL_LAYERS": None}


@pytest.fixture(scope="module")
def scenes(pocl, build_dir, tmp_path_factory) -> Path:
    return compile_c("opencl_scenes.c", tmp_path_factory.mktemp("cl") / "scenes", "-lOpenCL", *with_pertoken(build_dir))


@pytest.fixture(scope="module")
def faults(scenes) -> Path:
    return compile_c("opencl_faults.c", scenes.with_name("faults.so"), "-shared")


@pytest.fixture(scope="module")
def loaders(scenes) -> Path:
    return compile_c("opencl_loaders.c", scenes.with_name("loaders"), "-ldl")


def assert_counts(phase: dict, tokens: int) -> None:
    assert {name: phase["counts"][name] for name in TOKEN_COUNTS} == {n: c * tokens for n, c in TOKEN_COUNTS.items()}


def test_every_command_of_a_token_is_timed_and_counted(pertoken, scenes, pocl):
    result, report = profile(pertoken, scenes, "tokens", env=pocl)
    assert result.stdout == run([scenes, "tokens"], env=pocl, check=True).stdout
    phase = only_phase(report)
    assert (phase["timed_steps"], losses(report)) == (6, {})
    assert_counts(phase, 6)
    assert [(row["name"], row["line"], row["bytes"]) for row in executions(pertoken) if row["step"] == "5"] == [
        ("fill buffer", "op", "4"),
        ("write buffer", "transfer", "4"),
        ("once", "op", ""),
        ("twice", "op", ""),
        ("copy buffer", "op", "4"),
        ("read buffer", "transfer", "4"),
    ]


def test_twice_and_four_times_the_work_show_as_the_driver_timed_them(pertoken, scenes, pocl):
    result, _ = profile(pertoken, scenes, "scaled", env=pocl)
    rows = executions(pertoken)
    own = [line.split() for line in result.stdout.splitlines()]
    assert [row["name"] for row in rows] == [name for name, _ in own] == ["once", "twice", "fourfold"] * 3
    assert [int(row["run_ns"]) for row in rows] == pytest.approx([int(ns) for _, ns in own], rel=0.002)


def test_a_stall_between_two_kernels_is_gap(pertoken, scenes, pocl):
    _, report = profile(pertoken, scenes, "stall", env=pocl)
    first, second = executions(pertoken)
    assert int(second["begin_ns"]) - int(first["begin_ns"]) - int(first["run_ns"]) > 299 * MS
    assert only_phase(report)["ledger_ns"]["gap"] > 299 * MS


def test_an_engine_that_times_its_own_ops_has_nothing_counted_twice(pertoken, scenes, pocl):
    _, report = profile(pertoken, scenes, "self_timed", env=pocl)
    phase = only_phase(report)
    assert (phase["timed_steps"], executions(pertoken), losses(report)) == (6, [], {})
    assert not any(phase["counts"].values())


def test_every_leaves_the_other_steps_their_counts_and_no_ops(pertoken, scenes, pocl):
    _, report = profile(pertoken, scenes, "tokens", flags=["--every", 3], env=pocl)
    assert (only_phase(report)["timed_steps"], losses(report)) == (2, {})
    assert {row["step"] for row in executions(pertoken)} == {"0", "3"}
    assert_counts(only_phase(report), 6)


def test_the_program_cannot_tell_that_profiling_was_turned_on(pertoken, scenes, pocl):
    result, report = profile(pertoken, scenes, "questions", env=pocl)
    assert result.stdout == run([scenes, "questions"], env=pocl, check=True).stdout
    assert "profiling -7" in result.stdout
    assert op_counts(only_phase(report)) == {"a_rather_long_name" * 10: 7}
    assert only_phase(report)["counts"]["dispatches"] == 7


def test_work_is_collected_when_the_program_spins_or_is_called_back(pertoken, scenes, pocl):
    _, report = profile(pertoken, scenes, "polled", env=pocl)
    assert op_counts(only_phase(report)) == {"once": 1, "twice": 1}
    trace = pertoken("export", "run.ptk", "--format", "perfetto", "-o", "-", text=False).stdout
    assert b"clGetEventInfo (spin)" in inflated(trace)


def test_a_spin_that_gives_way_to_a_wait_is_a_wait_too(pertoken, scenes, pocl):
    _, report = profile(pertoken, scenes, "impatient", env=pocl)
    # A thread that is descheduled has more than one spin.
    assert only_phase(report)["counts"]["sync_waits"] >= 2


def test_threads_that_make_and_drop_queues_lose_nothing(pertoken, scenes, pocl):
    _, report = profile(pertoken, scenes, "threads", env=pocl)
    assert op_counts(only_phase(report)) == {"once": 500, "twice": 500, "fourfold": 500}
    assert len({row["track"] for row in executions(pertoken)}) < 30


def test_a_kernel_that_never_runs_does_not_hold_up_the_exit(pertoken, scenes, pocl):
    _, report = profile(pertoken, scenes, "unfinished", env=pocl)
    assert (only_phase(report)["steps"], only_phase(report)["timed_steps"]) == (2, 1)
    assert losses(report) == {"missed_op": 1}
    assert says(report, "left to run when the program ended")


@pytest.mark.parametrize(
    ("fault", "reason", "lost", "timed_kernels"),
    [
        ("no profiling", "a queue without profiling", {}, 0),
        ("no timestamps", "gave no timestamps", {}, 0),
        ("zeros", "impossible timestamps", {"invalid_timestamp": 39}, 0),
        ("lost", "or was lost", {"missed_op": 30}, 1),
    ],
)
def test_a_faulty_device_degrades_to_counts(pertoken, scenes, faults, pocl, fault, reason, lost, timed_kernels):
    result, report = profile(pertoken, scenes, "tokens", env={**pocl, "OPENCL_LAYERS": faults, "FAULT": fault})
    assert result.stdout == run([scenes, "tokens"], env=pocl, check=True).stdout
    phase = only_phase(report)
    assert_counts(phase, 6)
    assert (op_counts(phase).get("once", 0), losses(report)) == (timed_kernels, lost)
    assert ("op" in phase["ledger_ns"]) == (timed_kernels != 0)
    assert says(report, reason)


def test_the_devices_clock_may_have_any_zero(pertoken, scenes, faults, pocl):
    _, report = profile(pertoken, scenes, "stall", env={**pocl, "OPENCL_LAYERS": faults, "FAULT": "another epoch"})
    phase = only_phase(report)
    assert (op_counts(phase), losses(report)) == ({"once": 1, "twice": 1}, {})
    assert 299 * MS < phase["ledger_ns"]["gap"] < phase["wall_ns"] < 120_000 * MS


def test_a_run_within_a_run_records_each_kernel_once(pertoken, scenes, pocl):
    _, report = profile(pertoken, pertoken.path, "run", "--no-record", "--", scenes, "stall", env=pocl)
    assert op_counts(only_phase(report)) == {"once": 1, "twice": 1}


def test_a_program_may_close_the_loader_and_open_it_again(pertoken, loaders, pocl):
    result, report = profile(pertoken, loaders, LOADER, LOADER, env=pocl)
    assert result.returncode == 0
    assert (op_counts(only_phase(report)), losses(report)) == ({"fill buffer": 2}, {"missed_op": 1})


def test_the_report_says_that_a_second_loader_is_not_followed(pertoken, loaders, pocl, tmp_path):
    second = shutil.copy(run(["gcc", f"-print-file-name={LOADER}"], check=True).stdout.strip(), tmp_path / "second.so")
    _, report = profile(pertoken, loaders, LOADER, second, env=pocl)
    assert op_counts(only_phase(report)) == {"fill buffer": 1}
    assert says(report, "second OpenCL loader")


def test_clpeak_is_one_step_with_all_its_launches(pertoken, pocl):
    if shutil.which("clpeak") is None:
        pytest.skip("clpeak is not installed")
    _, report = profile(pertoken, "clpeak", "--kernel-latency", env=pocl)
    phase = only_phase(report)
    assert (phase["steps"], phase["counts"]["dispatches"], losses(report)) == (1, 20_002, {})
    assert op_counts(phase) == {"global_bandwidth_v1_local_offset": 20_002}
    assert report["devices"][0]["ops"] == 20_002


def test_steps_can_begin_at_a_kernel(pertoken, pocl):
    if shutil.which("clpeak") is None:
        pytest.skip("clpeak is not installed")
    _, report = profile(pertoken, "clpeak", "--kernel-latency", flags=["--step-on", "global_bandwidth"], env=pocl)
    assert only_phase(report)["steps"] == 20_002
