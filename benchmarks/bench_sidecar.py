"""What `pertoken serve` costs: rendering against prometheus-cpp, following an engine, and memory over a long run."""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from devkit.serving import OPENER
from harness import BUILD, PERTOKEN, build_with_peers, show

MOST_GROWTH_KB = 1024


@dataclass(frozen=True)
class Pair:
    engine: subprocess.Popen[str]
    sidecar: subprocess.Popen[str]
    url: str

    def step(self, count: int) -> None:
        assert self.engine.stdin
        assert self.engine.stdout
        print(count, file=self.engine.stdin, flush=True)
        self.engine.stdout.readline()

    def total(self, name: str) -> float:
        with OPENER.open(self.url) as response:
            return sum(map(float, re.findall(rf"^{name}\S* (\S+)", response.read().decode(), re.MULTILINE)))


@contextlib.contextmanager
def environment() -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield {**os.environ, "PERTOKEN": "1", "PERTOKEN_DIR": folder, "OTEL_SDK_DISABLED": "true"}


@contextlib.contextmanager
def pair(ops: int, rate: int) -> Iterator[Pair]:
    """The sidecar has its flight recorder on, which is its costliest way to run."""
    with environment() as env:
        flags = ["--listen", "127.0.0.1:0", "--slow-step", "10s", "--recordings", env["PERTOKEN_DIR"]]
        pipe = subprocess.PIPE
        paced = [str(BUILD / "bin/bench_sidecar_engine"), str(ops), str(rate)]
        with (
            subprocess.Popen([PERTOKEN, "serve", *flags], env=env, stderr=pipe, text=True) as sidecar,
            subprocess.Popen(paced, env=env, stdin=pipe, stdout=pipe, text=True) as engine,
        ):
            try:
                assert sidecar.stderr
                yield Pair(engine, sidecar, sidecar.stderr.readline().split()[-1])
            finally:
                sidecar.terminate()


def cpu_seconds(pid: int) -> float:
    """Of all the process's threads, living or not, through the clock that clock_getcpuclockid() gives."""
    return time.clock_gettime(~pid << 3 | 2)


def resident_kb(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0])


def rendering() -> bool:
    with environment() as env:
        lines = subprocess.check_output([BUILD / "bin/bench_sidecar_render"], env=env).splitlines()
    ours, theirs = (statistics.median(int(line.split()[side]) for line in lines) / 1e6 for side in (0, 1))
    figures = f"{ours:.2f} ms against {theirs:.2f} ms for prometheus-cpp, {theirs / ours:.1f}x"
    return show("rendering 10,000 series", figures, "10x", theirs >= 10 * ours)


def following() -> bool:
    """Fifteen seconds with one scrape, as under a usual Prometheus."""
    with pair(ops=500, rate=100) as both:
        both.step(200)
        used, began = cpu_seconds(both.sidecar.pid), time.monotonic()
        both.step(1500)
        analysed = both.total("pertoken_ledger_steps_total")
        share = (cpu_seconds(both.sidecar.pid) - used) / (time.monotonic() - began)
    figures = f"{share:.2%} of a core, with {analysed:.0f} steps analysed"
    return show("following 100 tokens/s of 500 ops", figures, "under 1%", share < 0.01 and analysed >= 1500)


def memory() -> bool:
    sizes = []
    with pair(ops=4, rate=20_000) as both:
        for steps in (100_000, 900_000):
            both.step(steps)
            analysed = both.total("pertoken_analysed_steps_total")
            sizes.append([resident_kb(process.pid) for process in (both.engine, both.sidecar)])
    met = show("steps analysed by then", f"{analysed:.0f}", "900,000", analysed >= 900_000)
    for name, early, late in zip(("engine", "sidecar"), *sizes, strict=True):
        figures = f"{early} kB at 100,000 steps, {late} kB at 1,000,000"
        met &= show(f"memory of the {name}", figures, f"+{MOST_GROWTH_KB} kB", late - early <= MOST_GROWTH_KB)
    return met


def main() -> int:
    build_with_peers("bench_sidecar_engine", "bench_sidecar_render")
    results = [rendering(), following(), memory()]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
