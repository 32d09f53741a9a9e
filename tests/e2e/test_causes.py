"""Real slowdowns get their true rate and their cause. The machine may be busy, so contention may be found too."""

import dataclasses
import json
import re
import shlex
import sys

import pytest

from devkit import causes, engines, models
from support.command import run
from support.production import eventually
from support.profiling import losses, profile, report_of

ARGUMENTS = {
    "-t 1": ["-t", "2"],
    "-t 4": ["-t", "2"],
    "-t 2 on one CPU": ["-t", "1"],
    "-t 2 with a quota of 1 CPU": ["-t", "1"],
    "an SSE3 build": [],
    "heavy samplers": ["--sampling-seq", "kpmt", "--top-k", "40", "--mirostat", "0"],
    "prefill with -ub 8": ["-b", "2048", "-ub", "512"],
}


def profiled(pertoken, name: str) -> dict:
    cause = causes.named(name)
    # Beside other work, the benchmark's long prompts take minutes.
    cause = dataclasses.replace(cause, prompt_words=min(cause.prompt_words, 128))
    command = cause.command(models.smollm(), 32 if cause.phase == "decode" else 1)
    with causes.busy_processes(cause.neighbours, cause.cpus), causes.cpu_quota(cause.quota) as limited:
        _, report = profile(pertoken, *limited, *command)
    assert not losses(report)
    return report["phases"][cause.phase]


def quiet_findings(phase: dict) -> list[dict]:
    findings = phase["verdict"]["findings"]
    if phase["cpus"]["others"] + phase["cpus"]["stolen"] > 0.3:
        pytest.skip(f"other work had this test's CPUs: {phase['cpus']}")
    return findings


@pytest.mark.parametrize("name", ARGUMENTS)
def test_the_cause_is_the_top_finding_in_llama_cpps_own_words(pertoken, name):
    if name == "an SSE3 build" and "avx2" not in run(["cat", "/proc/cpuinfo"]).stdout:
        pytest.skip("this CPU has no AVX2 for the build to lack")
    phase = profiled(pertoken, name)
    top = quiet_findings(phase)[0]
    assert (top["kind"], top["arguments"]) == (causes.named(name).kind, ARGUMENTS[name])
    assert phase["verdict"]["cannot_tell"] is None
    text = " ".join(pertoken("report", "run.ptk", check=True).stdout.split())
    assert " ".join(top["arguments"]) in text
    assert not re.search("kernel|another thread", text)


def test_a_busy_neighbour_is_named_and_its_symptoms_are_not(pertoken, machine):
    # This one works harder, and may use the engine's CPU, but finds a free one.
    machine.start(["md5sum", "/dev/zero"])
    phase = profiled(pertoken, "-t 1 on a shared CPU")
    [finding] = phase["verdict"]["findings"]
    assert finding["kind"] == "cpu_contention"
    assert phase["workers_ns"]["waiting_for_cpu"] > phase["ledger_ns"]["op"] / 5
    # On a busy machine another process may have taken still more.
    assert finding["subject"] == "sha256sum" or phase["cpus"]["others"] > 0.6


def test_a_neighbour_in_another_container_is_not_mistaken_for_one_in_sight(pertoken):
    container = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if run([*container, "true"]).returncode != 0:
        pytest.skip("this user may not make a PID namespace")
    idler = [*causes.pinned(1), sys.executable, "-c", "import time\nwhile True: time.sleep(0.02); sum(range(10**5))"]
    engine = causes.named("-t 1 on a shared CPU").command(models.smollm(), 32)
    script = f'{shlex.join(idler)} & exec "$@"'
    with causes.busy_processes(1, cpus=1):
        recorder = [pertoken.path, "run", "-o", "run.ptk", "--", *engine]
        run([*container, "sh", "-c", script, "sh", *recorder], cwd=pertoken.cwd, check=True)
    [finding] = report_of(pertoken, "run.ptk")["phases"]["decode"]["verdict"]["findings"]
    assert finding["kind"] == "cpu_contention"
    assert "other work took it" in finding["evidence"] or finding["subject"] == "the hypervisor"


def test_a_healthy_run_says_what_was_checked_and_splits_every_step_and_op(pertoken):
    phase = profiled(pertoken, "healthy on one CPU")
    assert {"too_many_threads", "cpu_contention", "between_steps", "no_cache"} <= set(phase["verdict"]["checked"])
    report = report_of(pertoken, "run.ptk", "--steps")
    assert report["lanes"][0]["load_ns"] > 0
    for step in report["steps"]:
        assert sum(step["workers_ns"].values()) == step["ledger_ns"]["op"]
    for op in phase["ops"]:
        assert sum(op["workers_ns"].values()) == op["total_ns"]
    assert quiet_findings(phase) == []
    rows = [line.split()[0] for line in pertoken("report", "run.ptk", check=True).stdout.splitlines()[2:5]]
    assert rows == ["decode", "verdict", "nothing"]


def test_work_between_steps_is_in_the_rate_and_is_named(pertoken, paced_engine):
    result, report = profile(pertoken, paced_engine, 20, 5000, 20000)
    decode = report["phases"]["decode"]
    assert decode["tokens_per_second"] == pytest.approx(float(result.stdout), rel=0.02)
    assert decode["verdict"]["bound"] == "between_steps"
    assert [row["name"] for row in decode["between"]] == ["bookkeeping"]
    found = {finding["kind"]: finding for finding in decode["verdict"]["findings"]}
    assert found["between_steps"]["subject"] == "bookkeeping"


def test_steps_that_share_a_cpu_lose_no_time_at_their_edges(pertoken, paced_engine):
    with causes.busy_processes(1, cpus=1):
        result, report = profile(pertoken, *causes.pinned(1), paced_engine, 600, 900, 0)
    decode = report["phases"]["decode"]
    assert decode["tokens_per_second"] == pytest.approx(float(result.stdout), rel=0.02)
    assert [finding["kind"] for finding in decode["verdict"]["findings"]] == ["cpu_contention"]


def scheduled_trace(path, scheduling_us: int, steps: int):
    events = []
    for i in range(steps):
        at, thread = 1000 + i * (1000 + scheduling_us), {"ph": "X", "pid": 1, "tid": 1}
        kernel = {"correlation": i + 1, "device": 0, "stream": 7}
        events += [
            {**thread, "cat": "user_annotation", "name": "step[DECODE bs=1]", "ts": at, "dur": 1000},
            {**thread, "cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": at + 1, "dur": 2, "args": kernel},
            {**thread, "pid": 0, "tid": 7, "cat": "kernel", "name": "gemm", "ts": at + 8, "dur": 985, "args": kernel},
        ]
        if scheduling_us and i + 1 < steps:
            events.append({**thread, "cat": "user_annotation", "name": "schedule", "ts": at + 1001, "dur": 2998})
    path.write_text(json.dumps({"traceEvents": events}))
    return path


def test_scheduling_between_the_steps_of_a_trace_counts_in_report_and_diff(pertoken, tmp_path):
    decode = report_of(pertoken, scheduled_trace(tmp_path / "ten.json", 3000, 10))["phases"]["decode"]
    assert decode["tokens_per_second"] == pytest.approx(10 / 0.037)
    top = decode["verdict"]["findings"][0]
    assert (top["kind"], top["subject"], top["speedup"]) == ("between_steps", "schedule", pytest.approx(3.7))

    before, after = (scheduled_trace(tmp_path / f"{us}.json", us, 200) for us in (0, 3000))
    assert pertoken("diff", before, after, "--max-regression", "5%").returncode == 1
    assert pertoken("diff", after, before, "--max-regression", "5%").returncode == 0


STALLING = """
import sys, time, llama_cpp
llm = llama_cpp.Llama(sys.argv[1], n_threads=1, verbose=False)
time.sleep(1)
for i, _ in zip(range(12), llm.generate([1, 2, 3])):
    time.sleep(6 if i == 5 else 0)
"""


@pytest.mark.extra
def test_the_sidecar_counts_and_saves_a_long_stall_between_steps(pertoken, machine, model, tmp_path):
    sidecar = machine.sidecar("--slow-step", "2s", "--recordings", tmp_path / "slow")
    engine = machine.start([engines.prebuilt_llama_cpp_python(), "-c", STALLING, model("tiny")], machine.attaching())
    assert engine.wait(60) == 0
    scrape = sidecar.wait_for("pertoken_ledger_steps_total", 11, phase="decode")
    times = ("pertoken_between_steps_seconds_total", "pertoken_ledger_seconds_total")
    assert sum(scrape.total(name, phase="decode") for name in times) >= 6
    working = scrape.total("pertoken_worker_seconds_total", phase="decode", state="working")
    assert 0 < working <= scrape.total("pertoken_ledger_seconds_total", phase="decode", line="op")
    [saved] = eventually(lambda: list((tmp_path / "slow").glob("*.ptk")))
    decode = report_of(pertoken, saved)["phases"]["decode"]
    assert decode["tokens_per_second"] < 2
    assert decode["verdict"]["findings"][0]["kind"] in ("stalls", "between_steps")
