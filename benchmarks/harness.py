"""What the benchmarks share: the build, running a program, and printing a figure beside its target."""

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

from devkit import cmake, conda
from devkit.shell import run

BUILD = Path(os.environ["PERTOKEN_BUILD_DIR"])
PERTOKEN = BUILD / "bin/pertoken"
PEERS = ("prometheus-cpp=1.3", "libopentelemetry-cpp=1.27", "libopentelemetry-cpp-headers=1.27", "hdrhistogram-c=0.11")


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
    print(f"{name:<41} {figure:<47} {target:<15} {'met' if met else 'MISSED'}", flush=True)
    return met


def median_with_interval(values: list[float]) -> tuple[float, float, float]:
    """The sign test's 95% interval."""
    ordered, n = sorted(values), len(values)
    rank, tail = 0, 0
    while (tail := tail + comb(n, rank)) * 40 <= 2**n:
        rank += 1
    return statistics.median(ordered), ordered[rank - 1], ordered[n - rank]


def build_with_peers(*targets: str) -> Path:
    """Returns the prefix that the peers are installed in."""
    peers = conda.environment("instrument-peers", *PEERS)
    run(["cmake", f"-DPERTOKEN_PEERS={peers}", BUILD], cmake.CCACHE_ENV)
    run(["cmake", "--build", BUILD, "--target", *targets], cmake.CCACHE_ENV)
    return peers


def switched_costs(*arguments: object, env: dict[str, str] | None = None) -> list[float]:
    """Under `pertoken run`, with pertoken on for every other token: the share that it added, in each pair of them."""
    switch = {"LD_PRELOAD": str(BUILD / "lib/libalternate_tokens.so")}
    log = measure(PERTOKEN, "run", "--no-record", *arguments, env=(env or {}) | switch).stdout
    tokens = [(on == "1", int(ns)) for on, ns in re.findall(r"^token (\d) (\d+)$", log, re.MULTILINE)]
    pairs = [dict(tokens[i : i + 2]) for i in range(0, len(tokens) - 1, 2)]
    return [pair[True] / pair[False] - 1 for pair in pairs]
