"""The package's command, on a Python program that knows nothing of it."""

import re
import subprocess
import sys

import pertoken
from support.command import run
from support.production import eventually

ENGINE = """
import sys, pertoken
lane, fusions = pertoken.Lane("toy-python"), pertoken.Counter("planner_fusions")
for _ in range(8):
    with pertoken.Step("decode", lane=lane), pertoken.Span("op", "matmul"):
        fusions.inc()
print(fusions.value, "fusions", flush=True)
sys.stdin.read()
"""
BUSY = """
import time, pertoken
lane = pertoken.Lane("busy-python")
for _ in range(20_000):
    with pertoken.Step("decode", lane=lane):
        time.sleep(0.005)
"""
COMMAND = [sys.executable, "-m", "pertoken"]


def test_the_command_is_of_the_same_release_and_passes_on_its_exit_code():
    assert pertoken.__version__ in run([*COMMAND, "--version"], check=True).stdout
    assert run([*COMMAND, "report", "absent.ptk"]).returncode == 2


def test_run_records_a_program_and_a_block_within_it(machine):
    code = (
        ENGINE + "with pertoken.profile() as block, pertoken.Step('decode', lane=lane): pass\nprint(len(block.steps()))"
    )
    result = run([*COMMAND, "run", "-o", "run.ptk", "--", sys.executable, "-c", code], cwd=machine.cwd, check=True)
    assert result.stdout == "8 fusions\n1\n"
    assert "toy-python" in result.stderr
    report = pertoken.Recording(machine.cwd / "run.ptk").report()
    assert report["phases"]["decode"]["steps"] == 9
    assert [(op["name"], op["count"]) for op in report["phases"]["decode"]["ops"]] == [("matmul", 8)]
    assert not any(report["losses"].values())


def test_run_gives_its_program_the_signals_that_python_ignores(machine):
    show = ["grep", "SigIgn", "/proc/self/status"]
    assert run([*COMMAND, "run", "--no-record", "--", *show], check=True).stdout == run(show).stdout


def test_serve_and_top_see_running_programs(machine):
    sidecar = machine.sidecar()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    engine = machine.start([sys.executable, "-c", ENGINE], {"PERTOKEN": 1}, **pipes)
    assert engine.stdout.readline() == "8 fusions\n"
    scrape = sidecar.wait_for("planner_fusions_total", 8)
    assert scrape.total("pertoken_steps_total", model="toy-python", phase="decode") == 8

    busy = machine.start([sys.executable, "-c", BUSY], {"PERTOKEN": 1})
    top = ["top", "--count", 2, "--interval", "200ms"]
    eventually(lambda: re.search(rf"pid={busy.pid} .*state=busy .*busy-python", machine.run(*top).stdout))
