"""The instruments against prometheus-cpp, opentelemetry-cpp, HdrHistogram_c and a mutex, interleaved in one run."""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from devkit.paths import ROOT
from harness import BUILD, build_with_peers, show

ROUNDS = 21
SECONDS_A_ROUND = 0.05
USES = {
    "compile_pertoken": '#include <pertoken/pertoken.hpp>\npertoken::Counter c{"c"};\nvoid f() { c.inc(); }\n',
    "compile_prometheus": "#include <prometheus/counter.h>\nvoid f(prometheus::Counter& c) { c.Increment(); }\n",
}


@dataclass(frozen=True)
class Target:
    """The fastest of `peers` takes at least `ratio` times as long as `ours`. A case on two threads ends in /2."""

    title: str
    ours: str
    peers: tuple[str, ...]
    ratio: float


TARGETS = (
    Target("Counter, inline", "counter_inline", ("prometheus_counter",), 10),
    Target("Counter, two threads", "counter_inline/2", ("prometheus_counter/2", "opentelemetry_counter/2"), 40),
    Target("Counter, C ABI", "counter_c_abi", ("prometheus_counter",), 3),
    Target("Histogram", "histogram_record", ("hdr_atomic",), 4),
    Target("Histogram, two threads", "histogram_record/2", ("hdr_atomic/2",), 12),
    Target("Histogram with 16 bounds", "histogram_with_bounds", ("prometheus_histogram",), 9),
    Target("Span, within 10% of its clock", "span", ("two_clock_reads",), 1 / 1.1),
    Target("Span", "span", ("opentelemetry_span",), 20),
    Target("Lap, at most 0.6 of a span", "lap", ("span",), 1 / 0.6),
    Target("Read ticket", "ticket", ("mutex_ticket",), 3),
    Target("Read ticket, two threads", "ticket/2", ("mutex_ticket/2",), 10),
    Target("Text of 10,000 series", "scrape", ("prometheus_scrape",), 10),
    Target("Compiling one use", "compile_pertoken", ("compile_prometheus",), 1),
)


def time_calls(program: Path) -> dict[str, list[float]]:
    """Nanoseconds per call and thread, for each round of each case."""
    flags = [
        "--benchmark_enable_random_interleaving",
        f"--benchmark_repetitions={ROUNDS}",
        f"--benchmark_min_time={SECONDS_A_ROUND}",
        "--benchmark_format=json",
    ]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        output = subprocess.check_output([program, *flags], env={**os.environ, "PERTOKEN": "1", "PERTOKEN_DIR": folder})
    times = defaultdict(list)
    for row in json.loads(output)["benchmarks"]:
        if row["run_type"] == "iteration":
            name = row["name"].partition("/")[0] + ("/2" if row["threads"] == 2 else "")
            # Google Benchmark divides the time by the calls of all threads.
            times[name].append(row["real_time"] * row["threads"])
    return times


def time_compiles(peers: Path) -> dict[str, list[float]]:
    """Nanoseconds of the compiler's CPU time."""
    command = ["g++", "-std=c++20", "-O2", f"-I{ROOT}/include", f"-I{peers}/include", "-xc++", "-c", "-o", os.devnull]
    times = defaultdict(list)
    for _ in range(7):
        for name, source in USES.items():
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run([*command, "-"], input=source, text=True, check=True)
            times[name].append((sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1e9)
    return times


def time_text(ns: float) -> str:
    return f"{ns / 1e6:.2f} ms" if ns >= 1e5 else f"{ns:.2f} ns"


def main() -> int:
    peers = build_with_peers("bench_instruments")
    rounds = time_calls(BUILD / "bin/bench_instruments") | time_compiles(peers)
    medians = {name: statistics.median(times) for name, times in sorted(rounds.items())}
    for name, median in medians.items():
        print(f"{name:26} {time_text(median):>11}   ({time_text(min(rounds[name]))} to {time_text(max(rounds[name]))})")
    print()
    met = []
    for target in TARGETS:
        peer = min(target.peers, key=medians.__getitem__)
        ratio = medians[peer] / medians[target.ours]
        met.append(show(target.title, f"{ratio:.2f}x {peer}", f"{target.ratio:.2f}x", ratio >= target.ratio))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
