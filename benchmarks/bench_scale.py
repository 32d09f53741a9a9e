"""Time and memory of each verb at ten times the usual size, and what profiling adds to a token in microseconds."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from devkit import engines, models
from harness import PERTOKEN, measure, median_with_interval, report, show, switched_costs

USUAL_TOKENS = 2048
TOKENS_IN_A_REPETITION = 64
# Reads the peak of the command that started it, without the engine's, once the engine has ended.
THEN_PEAK_OF_PARENT = ("sh", "-c", '"$@" && grep VmHWM /proc/$PPID/status >&2', "sh")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def generate(tokens: int, build: int | str = 9222) -> list[object]:
    """As many ops in a token as the `small` model has, but so narrow that a token is short."""
    model = models.generated("tiny", "--layers", "30")
    sizes = ["-p", 0, "-n", TOKENS_IN_A_REPETITION, "-r", tokens // TOKENS_IN_A_REPETITION]
    return [engines.llama(build).tool("llama-bench"), "-m", model, "-t", 1, *sizes]


def recording_cost(tokens: int, recording: Path) -> Cost:
    run = measure(PERTOKEN, "run", "-o", recording, "--", *THEN_PEAK_OF_PARENT, *generate(tokens))
    if report(recording)["phases"]["decode"]["steps"] != tokens:
        sys.exit(f"the recording does not hold all {tokens} tokens")
    return Cost(run.own_cpu_s, int(run.stderr.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6)


def reading_cost(*arguments: object) -> Cost:
    # Through time(1): a child of this interpreter would start from the interpreter's own peak.
    runs = [measure("/usr/bin/time", "-f", "%M", PERTOKEN, *arguments) for _ in range(3)]
    return Cost(min(run.wall_s for run in runs), max(int(run.stderr.split()[-1]) for run in runs) * 1024 / 1e6)


def costs(tokens: int, folder: Path) -> dict[str, Cost]:
    recording, out = folder / f"{tokens}.ptk", folder / "out"
    return {
        "run, the collector's CPU time": recording_cost(tokens, recording),
        "report": reading_cost("report", recording),
        "report --html": reading_cost("report", recording, "--html", out),
        "diff": reading_cost("diff", recording, "--vs", folder / f"{USUAL_TOKENS}.ptk"),
        "export --format perfetto": reading_cost("export", recording, "--format", "perfetto", "-o", out),
    }


def show_growth(name: str, usual: Cost, large: Cost) -> bool:
    figure = f"{usual.seconds:.2f} s, {usual.megabytes:.0f} MB to {large.seconds:.2f} s, {large.megabytes:.0f} MB"
    return show(
        name, figure, "under 15x, 2x", large.seconds < 15 * usual.seconds and large.megabytes < 2 * usual.megabytes
    )


def show_export_size(recording: Path, out: Path) -> bool:
    measure(PERTOKEN, "export", recording, "--format", "perfetto", "-o", out)
    ops = sum(op["count"] for phase in report(recording)["phases"].values() for op in phase["ops"])
    each = out.stat().st_size / ops
    return show("Perfetto export", f"{each:.1f} bytes an op", "at most 14", each <= 14)


def print_cost_of_a_token(recording: Path) -> None:
    """On the current build. Build 9222 has been seen to run faster with the clock reads than without."""
    measure(PERTOKEN, "run", "-o", recording, "--", *generate(USUAL_TOKENS, engines.CURRENT))
    token_us = report(recording)["phases"]["decode"]["step_ns"]["p50"] / 1e3
    shares = switched_costs("--", *generate(2 * USUAL_TOKENS, engines.CURRENT))
    added, low, high = (token_us * share / (1 + share) for share in median_with_interval(shares))
    print(
        f"Profiling is {added:.0f} µs ({low:.0f} to {high:.0f}) of a token of {token_us:.0f} µs, in {len(shares)} pairs"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The first run on a machine also measures its memory's bandwidth.
        recording_cost(TOKENS_IN_A_REPETITION, folder / "first.ptk")
        usual, large = costs(USUAL_TOKENS, folder), costs(10 * USUAL_TOKENS, folder)
        met = [show_growth(verb, usual[verb], large[verb]) for verb in usual]
        met.append(show_export_size(folder / f"{USUAL_TOKENS}.ptk", folder / "out"))
        print_cost_of_a_token(folder / f"{USUAL_TOKENS}.ptk")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
