"""How often `pertoken diff --run --max-regression 5%` is wrong, on llama.cpp.

The planted regression is real work: a model with more layers.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

from devkit import engines, models
from harness import PERTOKEN, show

COMPARISONS = int(os.environ.get("PERTOKEN_BENCH_COMPARISONS", "40"))
# For identical commands, which on a noisy machine use all that they are given. The others have the default.
BUDGET = os.environ.get("PERTOKEN_BENCH_BUDGET", "2m")
LAYERS, PLANTED_LAYERS = 14, 17
FLAGS = ["-t", "1", "-p", "a", "-n", "128", "-c", "512", "--ignore-eos", "-s", "1", "-fit", "off", "-fa", "off"]
# A larger regression would be easier to catch than the one that the target names.
PLANTED_RANGE = (0.17, 0.22)
PASSED, FAILED, UNDECIDED = 0, 1, 3


@dataclass(frozen=True)
class Outcome:
    status: int
    change: float
    pairs: int
    seconds: float


def compare(layers: int) -> Outcome:
    before, after = (
        shlex.join([*engines.llama().completion, "-m", str(models.generated("tiny", "--layers", str(count))), *FLAGS])
        for count in (LAYERS, layers)
    )
    options = ["--max-regression", "5%", "--json", *(["--budget", BUDGET] if layers == LAYERS else [])]
    started = time.perf_counter()
    done = subprocess.run([str(PERTOKEN), "diff", "--run", before, "--vs", after, *options], stdout=subprocess.PIPE)
    diff = json.loads(done.stdout)
    return Outcome(done.returncode, diff["gates"][0]["share"], len(diff["pairs"]), time.perf_counter() - started)


def share_of(status: int, outcomes: list[Outcome]) -> float:
    return statistics.mean(outcome.status == status for outcome in outcomes)


def main() -> int:
    rounds = [(compare(LAYERS), compare(PLANTED_LAYERS)) for _ in range(COMPARISONS)]
    same, planted = map(list, zip(*rounds, strict=True))
    for name, outcomes in (("identical", same), ("planted", planted)):
        counts = [sum(each.status == status for each in outcomes) for status in (PASSED, FAILED, UNDECIDED)]
        pairs = statistics.median(each.pairs for each in outcomes)
        seconds = statistics.median(each.seconds for each in outcomes)
        print(f"{name}: {counts} passed, failed and undecided, after a median of {pairs:.0f} pairs and {seconds:.0f} s")
    size = statistics.median(outcome.change for outcome in planted)
    false_alarms, caught = share_of(FAILED, same), share_of(FAILED, planted)
    low, high = PLANTED_RANGE
    met = [
        show("planted regression, median", f"{size:.1%}", f"{low:.0%} to {high:.0%}", low <= size <= high),
        show("identical commands failed", f"{false_alarms:.1%}", "at most 2.5%", false_alarms <= 0.025),
        show("planted regressions caught", f"{caught:.1%}", "at least 95%", caught >= 0.95),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
