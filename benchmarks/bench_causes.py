"""Slows real llama.cpp down in many ways, and scores the rate, the top finding, its advice and its predicted gain."""

import dataclasses
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from devkit import causes, engines, models
from devkit.causes import Cause
from devkit.paths import ROOT
from devkit.shell import Unavailable
from harness import BUILD, PERTOKEN, measure, report, show

HEALTHY_RUNS = 20
PAIRS = 3
MOST_RATE_ERROR = 0.02
MOST_GAIN_ERROR = 0.2


def run(cause: Cause, recording: Path | None) -> float:
    """Returns llama.cpp's own rate."""
    profiler = [PERTOKEN, "run", "-o", recording, "--"] if recording else []
    command = cause.command(models.smollm(), 64 if cause.phase == "decode" else 2)
    with causes.busy_processes(cause.neighbours, cause.cpus), causes.cpu_quota(cause.quota) as limited:
        # This build can exit before its log is written.
        for _ in range(5):
            log = measure(*profiler, *limited, *command).stderr
            if "  eval time" in log:
                break
    return causes.own_rate(log, cause.phase)


def cured(cause: Cause, finding: dict[str, Any]) -> Cause | None:
    """The same run without what the finding's gain is about."""
    if finding["kind"] == "cpu_contention":
        return dataclasses.replace(cause, neighbours=0, quota=0)
    if finding["kind"] == "instruction_set":
        return dataclasses.replace(cause, build=engines.CURRENT)
    if finding.get("subject") == "grammar":
        return dataclasses.replace(cause, flags=())
    return dataclasses.replace(cause, flags=(*cause.flags, *finding["arguments"])) if finding["arguments"] else None


def score_gain(cause: Cause, finding: dict[str, Any]) -> list[bool]:
    other = cured(cause, finding)
    if other is None:
        return []
    pairs = 1 if cause.prompt_words > 100 else PAIRS
    gain = statistics.median(run(other, None) / run(cause, None) for _ in range(pairs))
    likely = finding["speedup"]
    low, high = finding.get("speedup_range", (likely * (1 - MOST_GAIN_ERROR), likely * (1 + MOST_GAIN_ERROR)))
    how = " ".join(finding["arguments"])[:24] if other.flags != cause.flags else "without it"
    if finding["worth_trying"] and low <= 1:
        return [show(f"    {how}", f"{gain:.2f}x", "only to try", True)]
    return [
        show(f"    {how}", f"{gain:.2f}x, predicted {likely:.2f}x", f"{low:.2f} to {high:.2f}", low <= gain <= high)
    ]


def score(name: str, phase: dict[str, Any], own_rate: float, kind: str | None) -> bool:
    error = phase["tokens_per_second"] / own_rate - 1
    kinds = [finding["kind"] for finding in phase["verdict"]["findings"]]
    is_right = kinds[:1] == ([kind] if kind else []) and phase["verdict"]["cannot_tell"] is None
    figure = f"{own_rate:.1f} tokens/s ({error:+.1%}): {', '.join(kinds) or 'nothing'}"
    return show(name, figure, kind or "nothing", is_right and abs(error) <= MOST_RATE_ERROR)


def score_llama(cause: Cause, recording: Path) -> list[bool]:
    try:
        rate = run(cause, recording)
    except Unavailable as reason:
        print(f"{cause.name}: skipped, since {reason}")
        return []
    phase = report(recording)["phases"][cause.phase]
    met = [score(cause.name, phase, rate, cause.kind)]
    return met + [each for finding in phase["verdict"]["findings"][:1] for each in score_gain(cause, finding)]


def score_paced(folder: Path, recording: Path) -> list[bool]:
    program = folder / "paced"
    library = [f"-I{ROOT}/include", f"-L{BUILD}/lib", "-lpertoken", f"-Wl,-rpath,{BUILD}/lib"]
    measure("cc", ROOT / "tests/e2e/programs/paced_engine.c", "-o", program, *library)
    met = []
    for name, arguments, neighbours, kind in (
        ("20 ms between 5 ms steps", (60, 5000, 20000), 0, "between_steps"),
        ("0.9 ms steps on a shared CPU", (1000, 900, 0), 1, "cpu_contention"),
    ):
        with causes.busy_processes(neighbours, cpus=1):
            rate = measure(PERTOKEN, "run", "-o", recording, "--", *causes.pinned(1), program, *arguments).stdout
        met.append(score(name, report(recording)["phases"]["decode"], float(rate), kind))
    return met


def score_healthy(recording: Path) -> bool:
    clean = 0
    for _ in range(HEALTHY_RUNS):
        run(causes.named("healthy"), recording)
        clean += not any(phase["verdict"]["findings"] for phase in report(recording)["phases"].values())
    return show("healthy runs with no finding", f"{clean} of {HEALTHY_RUNS}", "19 of 20", clean >= 0.95 * HEALTHY_RUNS)


def main() -> None:
    """Arguments choose the causes whose names hold any of them."""
    chosen = [cause for cause in causes.CAUSES if not sys.argv[1:] or any(w in cause.name for w in sys.argv[1:])]
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "run.ptk")
        met = [each for cause in chosen for each in score_llama(cause, recording)]
        if not sys.argv[1:]:
            met += [*score_paced(Path(folder), recording), score_healthy(recording)]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
