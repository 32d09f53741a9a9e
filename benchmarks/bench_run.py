"""What `pertoken run` and `pertoken report` cost, and how their figures compare with llama.cpp's own."""

import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

from devkit import engines, models
from harness import PERTOKEN, measure, median_with_interval, report, show, switched_costs

REPETITIONS = 32
ROUNDS = 80


def show_overhead(name: str, share: float, low: float, high: float, pairs: int, most: float) -> bool:
    figure = f"{share:+.2%} ({low:+.2%} to {high:+.2%}, {pairs} pairs)"
    return show(name, figure, f"at most {most:.1%}", share <= most)


def accuracy(llama: engines.Llama, model: Path, recording: Path) -> list[bool]:
    flags = ["-m", model, "-p", "Hello", "-n", 64, "-t", 2, "-s", 1, "--ignore-eos"]
    differences, hosts = [], []
    for _ in range(5):
        log = measure(PERTOKEN, "run", "-o", recording, "--", *llama.completion, *flags).stderr
        own_ms = sum(float(ms) for ms in re.findall(r"(?:sampling|  eval) time = +([\d.]+)", log))
        decode = report(recording)["phases"]["decode"]
        differences.append((decode["wall_ns"] + decode["between_ns"]) / 1e6 / own_ms - 1)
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
    shares = switched_costs("--", *generate)
    return [
        show_overhead(
            "overhead: ops timed or not (--every 2)", own["share"], own["low"], own["high"], own["pairs"], 0.005
        ),
        show_overhead("overhead: everything on or off", *median_with_interval(shares), len(shares), 0.005),
    ]


def by_its_own_clock(llama: engines.Llama, model: Path, recording: Path) -> list[bool]:
    """Whole processes, so the collector is included. Short ones keep the two of a pair close in time."""
    command: list[object] = [llama.tool("llama-bench"), "-m", model, "-p", 0, "-n", 48, "-t", 2, "-r", 4, "-o", "json"]
    arms = {"plain": command, "profiled": [PERTOKEN, "run", "-o", recording, "--", *command]}
    shares = []
    for number in range(ROUNDS):
        order = sorted(arms, reverse=number % 2 == 1)
        ns = {arm: json.loads(measure(*arms[arm]).stdout)[0]["avg_ns"] for arm in order}
        shares.append(ns["profiled"] / ns["plain"] - 1)
    return [show_overhead("overhead: alternating processes", *median_with_interval(shares), len(shares), 0.01)]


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
    llama, model = engines.llama(), models.smollm()
    generate: list[object] = [llama.tool("llama-bench"), "-m", model, "-p", 0, "-n", 64, "-t", 2, "-r", REPETITIONS]
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "run.ptk"
        met = accuracy(llama, model, recording) + costs(generate, recording) + memory(llama, recording)
        met += overhead(generate, recording) + by_its_own_clock(llama, model, recording)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
