"""Device times that an engine hands in, from its calls to the report. The devices are made up."""

import pytest

from devkit.paths import ROOT
from support.command import run
from support.profiling import losses, profile

MS = 1_000_000


@pytest.fixture(scope="module")
def example(build_dir, tmp_path_factory):
    program = tmp_path_factory.mktemp("devices") / "device"
    source = ROOT / "examples/instruments/device.cpp"
    run(["g++", "-std=c++20", f"-I{ROOT}/include", source, build_dir / "lib/libpertoken.a", "-o", program], check=True)
    return program


@pytest.fixture(scope="module")
def engine(build_dir, tmp_path_factory):
    program = tmp_path_factory.mktemp("devices") / "engine"
    source = ROOT / "tests/e2e/programs/device_engine.c"
    run(["gcc", f"-I{ROOT}/include", source, build_dir / "lib/libpertoken.a", "-o", program], check=True)
    return program, build_dir / "lib/libpertoken.so"


def device_ops(phase: dict) -> dict[str, int]:
    return {op["name"]: op["count"] for op in phase["ops"] if op["device"] != "cpu"}


def test_a_stall_between_two_ops_is_gap_and_the_wait_for_them_is_not_sync(pertoken, example):
    _, report = profile(pertoken, example)
    decode = report["phases"]["decode"]
    assert (decode["timed_steps"], losses(report)) == (10, {})
    times = {op["name"]: op["total_ns"] for op in decode["ops"]}
    assert times == pytest.approx({"norm": 2 * MS, "matmul": 10 * MS, "sample": 1 * MS}, rel=0.01)
    assert decode["ledger_ns"]["gap"] >= 19.9 * MS
    (device,) = report["devices"]
    assert (device["name"], device["ops"], device["busy_ns"]) == ("made-up GPU", 30, pytest.approx(13 * MS, rel=0.01))


def test_the_environment_flag_prints_each_buffers_profile(example):
    assert run([example], env={"PERTOKEN": None, "PERTOKEN_PROFILE": None}, check=True).stderr == ""
    assert run([example], env={"PERTOKEN": None, "PERTOKEN_PROFILE": 1}, check=True).stderr == 10 * (
        "op 1.300 ms, busy 3.300 ms\n"
        "op                 count   device ms  % of busy\n"
        "matmul                 1       1.000       30.3\n"
        "norm                   1       0.200        6.1\n"
        "sample                 1       0.100        3.0\n"
        "gap between ops                2.000       60.6\n"
    )


def test_ops_reach_the_steps_of_another_copy_of_the_library_seconds_late(pertoken, engine):
    _, report = profile(pertoken, *engine, "late")
    assert device_ops(report["phases"]["decode"]) == {"embed": 10, "matmul": 10}
    assert all(step["ledger_ns"]["gap"] >= 0.29 * MS for step in report["steps"])
    assert losses(report) == {}


def test_steps_whose_work_was_pending_at_a_crash_stay_out_of_the_ledger(pertoken, engine):
    result, report = profile(pertoken, *engine, "killed", check=False)
    decode = report["phases"]["decode"]
    assert (decode["steps"], decode["timed_steps"], device_ops(decode)) == (10, 7, {"embed": 7, "matmul": 7})
    assert "never reported" in " ".join(result.stderr.split())


def test_a_device_that_nothing_timed_gives_no_verdict(pertoken, engine):
    result, report = profile(pertoken, *engine, "untimed")
    assert report["phases"]["decode"]["verdict"]["bound"] is None
    text = " ".join(result.stderr.split())
    assert "cannot tell" in text
    assert "ran on GPU0, where nothing timed its ops" in text


def test_a_program_with_no_steps_is_one(pertoken, engine):
    _, report = profile(pertoken, *engine, "stepless")
    whole = report["phases"]["other"]
    assert (whole["timed_steps"], device_ops(whole)) == (1, {"embed": 10, "matmul": 10})
    assert whole["counts"]["sync_waits"] == 10


@pytest.mark.parametrize("name", ["token", "embed"], ids=["range", "op"])
def test_step_on_divides_it(pertoken, engine, name):
    _, report = profile(pertoken, *engine, "stepless", flags=["--step-on", name])
    made = report["phases"]["other"]
    assert (made["timed_steps"], device_ops(made)) == (10, {"embed": 10, "matmul": 10})
    # The first wait begins before the first op is launched.
    assert (made["counts"]["dispatches"], made["counts"]["sync_waits"]) == (20, 10 if name == "token" else 9)
    assert all(step["ledger_ns"]["gap"] >= 0.29 * MS for step in report["steps"])
