"""How often `pertoken diff --max-regression 5%` is wrong, on alternating runs of llama.cpp.

The planted regression is real work: a model with more layers. Each round runs the baseline again, the baseline and the
deeper model, so the baseline is next to both of the runs that it is compared with.

With PERTOKEN_BENCH_RECORDINGS set to a folder, the recordings are kept there, and those that it already has are used.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from devkit import engines, models

COMPARISONS = 40
RUNS_A_SIDE = 5
LAYERS = {"same": 14, "base": 14, "planted": 17}
FLAGS = ["-t", "1", "-p", "a", "-n", "448", "-c", "512", "--ignore-eos", "-s", "1", "-fit", "off", "-fa", "off"]
MOST_FALSE_ALARMS = 0.025
LEAST_CAUGHT = 0.9
# A larger regression would be easier to catch than the one that the target names.
PLANTED_RANGE = (0.17, 0.22)


@dataclass(frozen=True)
class Outcome:
    change: float
    failed: bool
    failed_on_one_run: bool
    failed_on_counts: bool


def record(pertoken: Path, folder: Path) -> None:
    completion = engines.llama().completion
    files = {side: models.generated("tiny", "--layers", str(layers)) for side, layers in LAYERS.items()}
    for index in range(RUNS_A_SIDE):
        for side, model in files.items():
            output = folder / f"{side}{index}.ptk"
            command: list[str | Path] = [pertoken, "run", "-o", output, "--", *completion, "-m", model, *FLAGS]
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)


def compare(pertoken: Path, folder: Path, side: str) -> Outcome:
    def gate(runs: int, limit: str) -> tuple[bool, float]:
        before, after = ([folder / f"{name}{index}.ptk" for index in range(runs)] for name in ("base", side))
        command: list[str | Path] = [pertoken, "diff", *before, "--vs", *after, "--max-regression", limit, "--json"]
        done = subprocess.run(command, stdout=subprocess.PIPE)
        return done.returncode == 1, json.loads(done.stdout)["gates"][0]["share"]

    failed, change = gate(RUNS_A_SIDE, "5%")
    return Outcome(change, failed, gate(1, "5%")[0], gate(1, "dispatches=0%")[0])


def main() -> int:
    pertoken = Path(os.environ["PERTOKEN_BUILD_DIR"]) / "bin/pertoken"
    same, planted = [], []
    with tempfile.TemporaryDirectory() as name:
        for index in range(COMPARISONS):
            folder = Path(os.environ.get("PERTOKEN_BENCH_RECORDINGS", name)) / f"{index:02}"
            if not (folder / f"planted{RUNS_A_SIDE - 1}.ptk").exists():
                folder.mkdir(parents=True, exist_ok=True)
                record(pertoken, folder)
            same.append(compare(pertoken, folder, "same"))
            planted.append(compare(pertoken, folder, "planted"))

    print(f"{'Gates that failed, of ' + str(COMPARISONS):36} identical  planted")
    for title, field in [
        (f"time, {RUNS_A_SIDE} alternating runs a side", "failed"),
        ("time, one run a side", "failed_on_one_run"),
        ("dispatches, one run a side", "failed_on_counts"),
    ]:
        print(f"{title:36}", *(f"{sum(getattr(each, field) for each in side):8}" for side in (same, planted)))
    changes = [outcome.change for outcome in same]
    print(f"Identical sides differed by {min(changes):+.1%} to {max(changes):+.1%}\n")

    size = statistics.median(outcome.change for outcome in planted)
    false_alarms = statistics.mean(outcome.failed for outcome in same)
    caught = statistics.mean(outcome.failed for outcome in planted)
    low, high = PLANTED_RANGE
    targets = [
        ("Planted regression, median", size, f"{low:.0%} to {high:.0%}", low <= size <= high),
        ("Identical sides failed", false_alarms, f"at most {MOST_FALSE_ALARMS:.1%}", false_alarms <= MOST_FALSE_ALARMS),
        ("Planted regressions caught", caught, f"at least {LEAST_CAUGHT:.0%}", caught >= LEAST_CAUGHT),
    ]
    for title, figure, target, met in targets:
        print(f"{title:30} {figure:7.1%}   target {target:14} {'met' if met else 'MISSED'}")
    return 0 if all(met for *_, met in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
