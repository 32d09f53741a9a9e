"""What `pertoken run` and `pertoken report` cost, and how their figures compare with llama.cpp's own."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from math import comb
from pathlib import Path
from typing import Any

from devkit import engines, models

BUILD = Path(os.environ["PERTOKEN_BUILD_DIR"])
PERTOKEN = BUILD / "bin/pertoken"
REPETITIONS = 32


@dataclass(frozen=True)
class Finished:
    stdout: str
    stderr: str
    wall_s: float
    own_cpu_s: float  # without its children's


def measure(*command: object, env: dict[str, str] | None = None) -> Finished:
    with tempfile.TemporaryFile("w+", errors="replace") as out, tempfile.TemporaryFile("w+", errors="replace") as err:
        start = time.perf_counter()
        words = [str(word) for word in command]
        process = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=os.environ | (env or {})
        )
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall_s = time.perf_counter() - start
        own_cpu_s = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9
        process.wait()
        out.seek(0)
        err.seek(0)
        if process.returncode != 0:
            sys.exit(f"{words} failed:\n{err.read()[-2000:]}")
        return Finished(out.read(), err.read(), wall_s, own_cpu_s)


def report(path: Path) -> Any:
    return json.loads(measure(PERTOKEN, "report", path, "--json").stdout)


def show(name: str, figure: str, target: str, met: bool) -> bool:
    print(f"{name:<42}{figure:<44}{target:<14}{'met' if met else 'MISSED'}")
    return met


def median_with_interval(values: list[float]) -> tuple[float, float, float]:
    """The sign test's 95% interval."""
    ordered, n = sorted(values), len(values)
    rank, tail = 0, 0
    while (tail := tail + comb(n, rank)) * 40 <= 2**n:
        rank += 1
    return statistics.median(ordered), ordered[rank - 1], ordered[n - rank]


def show_overhead(name: str, share: float, low: float, high: float, pairs: int) -> bool:
    return show(name, f"{share:+.2%} ({low:+.2%} to {high:+.2%}, {pairs} pairs)", "at most 1%", share <= 0.01)


def accuracy(llama: engines.Llama, model: Path, recording: Path) -> list[bool]:
    flags = ["-m", model, "-p", "Hello", "-n", 64, "-t", 2, "-s", 1, "--ignore-eos"]
    differences, hosts = [], []
    for _ in range(5):
        log = measure(PERTOKEN, "run", "-o", recording, "--", *llama.completion, *flags).stderr
        own_ms = sum(float(ms) for ms in re.findall(r"(?:sampling|  eval) time = +([\d.]+)", log))
        decode = report(recording)["phases"]["decode"]
        differences.append(decode["wall_ns"] / 1e6 / own_ms - 1)
        hosts.append(decode["ledger_ns"]["host"] / decode["wall_ns"])
    worst = max(differences, key=abs)
    return [
        show(
            "decode time against eval + sampling time",
            f"{statistics.median(differences):+.2%} (worst of 5: {worst:+.2%})",
            "within 2%",
            abs(worst) <= 0.02,
        ),
        show(
            "host line", f"{statistics.median(hosts):.2%} (worst of 5: {max(hosts):.2%})", "under 3%", max(hosts) < 0.03
        ),
    ]


def overhead(generate: list[object], recording: Path) -> list[bool]:
    measure(PERTOKEN, "run", "-o", recording, "--every", 2, "--", *generate)
    own = report(recording)["phases"]["decode"]["overhead"]
    switch = {"LD_PRELOAD": str(BUILD / "lib/libalternate_tokens.so")}
    log = measure(PERTOKEN, "run", "--no-record", "--", *generate, env=switch).stdout
    tokens = [(on == "1", int(ns)) for on, ns in re.findall(r"^token (\d) (\d+)$", log, re.MULTILINE)]
    pairs = [dict(tokens[i : i + 2]) for i in range(0, len(tokens) - 1, 2)]
    return [
        show_overhead("overhead: ops timed or not (--every 2)", own["share"], own["low"], own["high"], own["pairs"]),
        show_overhead(
            "overhead: everything on or off", *median_with_interval([p[True] / p[False] - 1 for p in pairs]), len(pairs)
        ),
    ]


def costs(generate: list[object], recording: Path) -> list[bool]:
    run = measure(PERTOKEN, "run", "-o", recording, "--", *generate)
    phases = report(recording)["phases"].values()
    per_op = recording.stat().st_size / sum(op["count"] for phase in phases for op in phase["ops"])
    covered_s = sum(phase["wall_ns"] for phase in phases) / 1e9
    reading_s = statistics.median(measure(PERTOKEN, "report", recording).wall_s for _ in range(5))
    collector = run.own_cpu_s / run.wall_s
    return [
        show("collector's CPU time", f"{collector:.3%} of {run.wall_s:.1f} s", "at most 0.3%", collector <= 0.003),
        show("recording", f"{per_op:.2f} bytes an op", "at most 3", per_op <= 3),
        show(
            "report's time",
            f"{reading_s / covered_s:.3%} ({reading_s * 1e3:.0f} ms)",
            "under 0.5%",
            reading_s < 0.005 * covered_s,
        ),
    ]


def memory(llama: engines.Llama, recording: Path) -> list[bool]:
    sizes = []
    for repetitions in (40, 400):
        flags = ["-m", models.generated("tiny"), "-p", 0, "-n", 128, "-t", 1, "-r", repetitions]
        measure(PERTOKEN, "run", "-o", recording, "--", llama.tool("llama-bench"), *flags)
        # Through time(1): a child of this interpreter would start from the interpreter's own peak.
        peak_kb = measure("/usr/bin/time", "-f", "%M", PERTOKEN, "report", recording).stderr
        sizes.append((report(recording)["phases"]["decode"]["steps"], int(peak_kb) * 1024))
    (few, small), (many, large) = sizes
    per_step = (large - small) / (many - few)
    return [
        show(
            "report's memory",
            f"{per_step:.0f} bytes a step ({large / 1e6:.0f} MB at {many})",
            "under 512",
            per_step < 512,
        )
    ]


def main() -> None:
    llama, model = engines.llama(9222), models.generated("small")
    generate: list[object] = [llama.tool("llama-bench"), "-m", model, "-p", 0, "-n", 64, "-t", 2, "-r", REPETITIONS]
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "run.ptk"
        met = accuracy(llama, model, recording) + costs(generate, recording) + memory(llama, recording)
        met += overhead(generate, recording)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
