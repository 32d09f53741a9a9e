"""How long `pertoken report` takes on a torch.profiler trace beside Python's `json.load`, and how much memory."""

import gzip
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import PERTOKEN, show
from kineto_traces import KERNELS_PER_STEP, Style, write_trace
from nsight_exports import write_both

TIMED_SIZE = 100 * 10**6
LARGE_SIZE = 10**9
ROUNDS = 3
NSIGHT_STEPS = 500
STYLES = {"eager": Style(graph=False), "graph": Style(graph=True)}
# Only the load is timed: not the interpreter's start, nor the freeing of what was loaded.
PEER = """
import gzip, json, os, sys, time
start = time.perf_counter()
with (gzip.open if sys.argv[1].endswith(".gz") else open)(sys.argv[1], "rb") as file:
    loaded = json.load(file)
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int


def report(trace: Path) -> Run:
    start = time.perf_counter()
    with subprocess.Popen([PERTOKEN, "report", trace, "--json"], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"pertoken failed on {trace.name}")
    result = json.loads(output)
    ops = result["devices"][0]["ops"]
    if ops == 0 or ops % KERNELS_PER_STEP != 0 or any(result["losses"].values()):
        sys.exit(f"pertoken misread {trace.name}")
    return Run(seconds, usage.ru_maxrss * 1024)


def load_in_python(trace: Path) -> float:
    return float(subprocess.run([sys.executable, "-c", PEER, trace], check=True, stdout=subprocess.PIPE).stdout)


def compare_speed(what: str, trace: Path, target: int) -> bool:
    pairs = [(report(trace).seconds, load_in_python(trace)) for _ in range(ROUNDS)]
    ratio = statistics.median(peer / ours for ours, peer in pairs)
    ours, peer = map(statistics.median, zip(*pairs, strict=True))
    return show(what, f"{ratio:.1f}x json.load ({ours:.3f} s against {peer:.3f} s)", f">= {target}x", ratio >= target)


def check_memory(what: str, trace: Path) -> bool:
    run = report(trace)
    share = run.peak_bytes / trace.stat().st_size
    figure = f"{share:.1%} of its size ({run.peak_bytes / 1e6:.0f} MB, {run.seconds:.1f} s)"
    return show(what, figure, "< 25%", share < 0.25)


def compare_nsight(folder: Path) -> bool:
    """The same launches and kernels in both forms."""
    export, trace = folder / "nsight.sqlite", folder / "launches.json"
    events = write_both(export, trace, NSIGHT_STEPS)
    pairs = [(report(export).seconds, report(trace).seconds) for _ in range(2 * ROUNDS + 1)]
    ratio = statistics.median(peer / ours for ours, peer in pairs)
    rate = events / statistics.median(ours for ours, _ in pairs)
    return show("Nsight's export", f"{ratio:.2f}x JSON ({rate / 1e6:.1f} million events/s)", ">= 1x", ratio >= 1)


def main() -> None:
    met = []
    with tempfile.TemporaryDirectory() as folder:
        plain, packed = Path(folder, "trace.json"), Path(folder, "trace.json.gz")
        for name, style in STYLES.items():
            write_trace(plain, style, TIMED_SIZE)
            with plain.open("rb") as source, gzip.open(packed, "wb", compresslevel=6) as out:
                shutil.copyfileobj(source, out)
            met.append(compare_speed(f"100 MB, {name}", plain, 5))
            met.append(compare_speed(f"100 MB, {name}, gzipped", packed, 3))
        met.append(compare_nsight(Path(folder)))
        unmarked = {f"{name}, one step": Style(style.graph, marks=False) for name, style in STYLES.items()}
        for name, style in (STYLES | unmarked).items():
            write_trace(plain, style, LARGE_SIZE)
            met.append(check_memory(f"1 GB, {name}", plain))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
