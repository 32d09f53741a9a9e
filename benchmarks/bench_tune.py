"""Scores `pertoken tune` from badly set starts, against an exhaustive grid and by llama.cpp's own clock."""

import dataclasses
import itertools
import json
import math
import re
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from typing import Any

from devkit import causes, engines, models, venvs
from devkit.causes import Cause
from harness import PERTOKEN, measure, median_with_interval, show

GRID = [
    ("-t", threads, "-fa", attention, "-ub", batch)
    for threads, attention, batch in itertools.product(("1", "2", "4", "8"), ("on", "off"), ("8", "128", "512"))
]
# One run a setting cannot rank a grid on a shared machine. A grid is charged this many, as llama-bench makes five.
# Only one pass is run, and the best few settings are then ranked again.
GRID_PASSES = 3
FINALISTS = 8
FINAL_ROUNDS = 7
ROUNDS = 10
BEST_START_RUNS = 20
PEER = "llama-optimus"


@dataclass(frozen=True)
class Job:
    cause: Cause
    tokens: int
    starts: tuple[tuple[str, ...], ...]

    def command(self, flags: tuple[str, ...]) -> list[str]:
        return dataclasses.replace(self.cause, flags=flags).command(models.smollm(), self.tokens)


PROMPT_STARTS = (("-fa", "off"), ("-ub", "8"), ("-ctk", "q8_0", "-ctv", "q8_0"))
JOBS = (
    Job(Cause("decode", None), 48, (("-t", "1"), ("-t", "4"), ("-t", "8"))),
    Job(Cause("one CPU", None, cpus=1), 32, ((),)),
    Job(Cause("busy process", None, neighbours=1), 32, ((),)),
    Job(Cause("prompt", None, prompt_words=500), 16, PROMPT_STARTS),
    Job(Cause("9222 prompt", None, prompt_words=500, build=9222), 16, PROMPT_STARTS[:2]),
)


def own_ms(command: list[str]) -> float:
    """The prompt, the decode and sampling."""
    # Build 9222 can exit before its log is written.
    for _ in range(5):
        times = re.findall(r"(?:prompt eval|  eval|sampling) time = +([\d.]+) ms", measure(*command).stderr)
        if len(times) >= 3:
            return sum(map(float, times))
    sys.exit(f"{command} printed no times")


def interleaved(commands: list[list[str]], rounds: int) -> list[list[float]]:
    """Each round's times. Commands that are the same share their runs."""
    distinct = list(dict.fromkeys(map(tuple, commands)))
    times = [{each: own_ms(list(each)) for each in distinct[:: (-1) ** turn]} for turn in range(rounds)]
    return [[each[tuple(command)] for command in commands] for each in times]


def search_grid(job: Job) -> tuple[tuple[str, ...], float]:
    """The best flags, and the seconds that the grid is charged."""
    started = time.perf_counter()
    finalists = sorted(GRID, key=lambda flags: own_ms(job.command(flags)))[:FINALISTS]
    seconds = GRID_PASSES * (time.perf_counter() - started)
    # The machine's speed drifts, so each time is taken against the others of its round.
    rounds = interleaved([job.command(flags) for flags in finalists], FINAL_ROUNDS)
    ratios = zip(*([ms / statistics.median(times) for ms in times] for times in rounds), strict=True)
    return min(zip(map(statistics.median, ratios), finalists, strict=True))[1], seconds


def tune(command: list[str]) -> Any:
    return json.loads(measure(PERTOKEN, "tune", "--json", "--", *command).stdout)


def score_start(job: Job, start: tuple[str, ...], best: tuple[str, ...], grid_seconds: float) -> list[bool]:
    tuning = tune(job.command(start))
    rounds = interleaved([job.command(start), tuning["best"]["command"], job.command(best)], ROUNDS)
    gain = math.exp(statistics.mean(math.log(given / tuned) for given, tuned, _ in rounds))
    behind = statistics.median(tuned / grid - 1 for _, tuned, grid in rounds)
    stated, seconds = tuning["best"]["speedup"], tuning["seconds"]
    kept = [" ".join(each["arguments"]) for each in tuning["candidates"] if each["outcome"] == "kept"]
    print(f"{job.cause.name} {' '.join(start)}: tune found {', '.join(kept) or 'nothing'} in {tuning['runs']} runs")
    return [
        show("    behind the grid's best", f"{behind:+.1%}", "at most 5%", behind <= 0.05),
        show(
            "    time",
            f"{seconds:.0f} s, of {grid_seconds:.0f} s",
            "a fifth, 120 s",
            seconds <= min(grid_seconds / 5, 121),
        ),
        show("    stated gain", f"{stated:.2f}x, measured {gain:.2f}x", "within 10%", abs(stated / gain - 1) <= 0.1),
    ]


def score_job(job: Job) -> list[bool]:
    with causes.busy_processes(job.cause.neighbours, job.cause.cpus):
        best, seconds = search_grid(job)
        print(f"{job.cause.name}: the grid's best is {' '.join(best)}", flush=True)
        met = [each for start in job.starts for each in score_start(job, start, best, seconds)]
        if job.cause.name == "prompt":
            claims = sum(tune(job.command(best))["best"]["speedup"] > 1 for _ in range(BEST_START_RUNS))
            met.append(
                show("gains claimed from the best start", f"{claims} of {BEST_START_RUNS}", "1 of 20", claims <= 1)
            )
    return met


def compare_with_peer(job: Job) -> None:
    """The peer keeps its defaults, but for the number of tokens. It takes no command to start from."""
    peer = venvs.create(PEER, [f"{PEER}==0.1.9"]).with_name(PEER)
    flags = ["--llama-bin", engines.llama().bin_dir, "--model", models.smollm(), "--n-tokens", job.tokens]
    with tempfile.TemporaryDirectory() as folder:
        search = measure(peer, *flags, env={"TMPDIR": folder})
    # The command that it prints for llama-bench is the one that gives flash attention a value.
    pattern = r"(-t \d+ --batch-size \d+ --ubatch-size \d+) -ngl \d+ --flash-attn (\d)"
    settings, attention = re.findall(pattern, search.stdout)[-1]
    found = (*settings.split(), "-fa", "on" if attention == "1" else "off")
    tuning = tune(job.command(job.starts[0]))
    rounds = interleaved([job.command(found), tuning["best"]["command"]], 3 * ROUNDS)
    ratio, low, high = median_with_interval([theirs / ours for theirs, ours in rounds])
    print(f"{PEER} found {' '.join(found)} in {search.wall_s:.0f} s, where tune took {tuning['seconds']:.0f} s")
    print(f"    its result takes {ratio:.2f} times as long as tune's ({low:.2f} to {high:.2f})")


def main() -> None:
    """Arguments choose the jobs, or the peer, by name."""
    chosen = sys.argv[1:] or [*(job.cause.name for job in JOBS), PEER]
    met = [each for job in JOBS if job.cause.name in chosen for each in score_job(job)]
    if PEER in chosen:
        compare_with_peer(JOBS[0])
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
