"""Plants each fault in the reference engine, and checks pertoken's finding and its predicted gain against the truth.

The engine switches its fault off and on every few tokens, with a lane for each, and times both with its own clock. The
prediction comes from the faulty lane alone.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devkit import vulkan
from devkit.paths import cache_dir

EXPECTED = {
    "none": None,
    "sync": "syncs",
    "alloc": "allocations",
    "encode": "encode",
    "read-back": "transfers",
    "no-prefetch": "weights",
    "sampler": "sampling",
    "stall": "stalls",
}
WORKLOAD = ["--requests", "12", "--tokens", "41", "--alternate", "5"]
TOKENS_BETWEEN_STALLS = 20
MOST_ERROR = 0.10


@dataclass(frozen=True)
class Trial:
    """The decode phase with the fault and without, and the speed-up that the engine measured between them."""

    faulty: dict[str, Any]
    healthy: dict[str, Any]
    faulty_steps: list[int]
    measured: float


def run_trial(programs: Path, folder: Path, fault: str) -> Trial:
    recording = folder / f"{fault}.ptk"
    engine: list[str | Path] = [programs / "moe_engine", folder / "model.bin", "--fault", fault, *WORKLOAD]
    # One core is the device and the rest are the host, as with a real one.
    env = {**os.environ, **vulkan.lavapipe(), "LP_NUM_THREADS": "1"}
    command: list[str | Path] = [programs / "pertoken", "run", "-o", recording, "--", *engine]
    output = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
    with_fault, without = map(float, re.findall(r"([\d.]+) tokens/s", output))
    report = json.loads(subprocess.check_output([programs / "pertoken", "report", recording, "--json", "--steps"]))
    faulty, healthy = report["lanes"]
    steps = [step["index"] for step in report["steps"] if (step["lane"], step["phase"]) == (faulty["id"], "decode")]
    return Trial(faulty["phases"]["decode"], healthy["phases"]["decode"], steps, without / with_fault)


def is_clean(phase: dict[str, Any]) -> bool:
    return not phase["verdict"]["findings"] and phase["verdict"]["cannot_tell"] is None


def check_finding(fault: str, trial: Trial) -> bool:
    top: dict[str, Any] = next(iter(trial.faulty["verdict"]["findings"]), {"kind": None, "speedup": 1.0})
    error = top["speedup"] / trial.measured - 1
    met = bool(top["kind"] == EXPECTED[fault] and abs(error) <= MOST_ERROR)
    print(
        f"{fault:12} {top['kind'] or '(none)':12} {top['speedup']:8.2f}x {trial.measured:8.2f}x {error:+7.1%}",
        " met" if met else " MISSED",
        flush=True,
    )
    return met


def check_stalls(trial: Trial) -> bool:
    planted = set(trial.faulty_steps[TOKENS_BETWEEN_STALLS - 1 :: TOKENS_BETWEEN_STALLS])
    slowest = trial.faulty["slow_steps"]["slowest"]
    explained = {step["index"] for step in slowest if (step["cause"], step.get("subject")) == ("line", "save session")}
    met = planted == explained
    print(
        f"Stalls found and explained: {len(planted & explained)} of {len(planted)},",
        f"and {len(explained - planted)} that were not planted",
        " met" if met else " MISSED",
    )
    return met


def main() -> int:
    programs = Path(os.environ["PERTOKEN_BUILD_DIR"]) / "bin"
    print(f"{'fault':12} {'top finding':12} {'predicted':>9} {'measured':>9} {'error':>7}  target: within 10%")
    trials = {}
    results = []
    # Not in /tmp, which may be in memory: the experts must come from storage.
    cache_dir().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_dir()) as folder:
        for fault in EXPECTED:
            trials[fault] = run_trial(programs, Path(folder), fault)
            results.append(check_finding(fault, trials[fault]))
    healthy = [trial.healthy for trial in trials.values()] + [trials["none"].faulty]
    clean = sum(map(is_clean, healthy))
    print(f"Healthy lanes with no finding: {clean} of {len(healthy)}", " met" if clean == len(healthy) else " MISSED")
    for phase in healthy:
        for finding in phase["verdict"]["findings"]:
            print(f"  {finding['title']}: {finding['evidence']}")
    results += [clean == len(healthy), check_stalls(trials["stall"])]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
