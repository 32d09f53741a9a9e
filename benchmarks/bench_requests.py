"""Requests on real llama-server against its clients' clocks, each finding's advice, and a report of 100,000."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from devkit import engines, models
from devkit.serving import OPENER, SCENES, Reply, Scene, free_port
from harness import BUILD, PERTOKEN, measure, show

MANY = 100_000


def is_healthy(url: str) -> bool:
    try:
        OPENER.open(f"{url}/health", timeout=5).close()
    except OSError:
        return False
    return True


def serve(scene: Scene, advice: list[str] | None, recording: Path) -> list[Reply]:
    port = free_port()
    server = [engines.llama().tool("llama-server"), "-m", models.smollm(), "-t", 1, "-c", 2048, "--port", port]
    command = [PERTOKEN, "run", "-o", recording, "--", *server, *scene.flags, *(advice or [])]
    url, quiet = f"http://127.0.0.1:{port}", subprocess.DEVNULL
    with subprocess.Popen([*map(str, command)], stdout=quiet, stderr=quiet, start_new_session=True) as process:
        try:
            while process.poll() is None and not is_healthy(url):
                time.sleep(0.05)
            return scene.load(url, advice is not None)
        finally:
            os.killpg(process.pid, signal.SIGINT)


def first_token_errors(rows: list[dict[str, Any]], replies: list[Reply]) -> list[tuple[float, float]]:
    """Each request's error and its client's time, in seconds. Those sent together may arrive in any order."""
    ours = sorted(row["first_token_ns"] / 1e9 for row in rows if "first_token_ns" in row)
    theirs = sorted(reply.first_token for reply in replies if reply.token_times)
    return [(seen - waited, waited) for seen, waited in zip(ours, theirs, strict=True)]


def score(kind: str, recording: Path) -> list[bool]:
    scene = SCENES[kind]
    before = serve(scene, None, recording)
    report = json.loads(measure(PERTOKEN, "report", recording, "--json", "--requests").stdout)
    [top] = [lane["requests"]["findings"][0] for lane in report["lanes"] if "requests" in lane]
    errors = first_token_errors(report["requests"], before)
    worst, waited = max(errors, key=lambda each: abs(each[0]) / max(0.02, 0.05 * each[1]))
    harm, left = scene.harm(before), scene.harm(serve(scene, top["arguments"], recording))
    return [
        show(kind, f"{top['kind']}: {' '.join(top['arguments'])}", "the top finding", top["kind"] == kind),
        show(
            "  worst first token",
            f"{worst * 1e3:+.1f} ms of {waited * 1e3:.0f}",
            "5% or 20 ms",
            abs(worst) <= max(0.02, 0.05 * waited),
        ),
        show("  with its advice", f"from {harm:.3g} to {left:.3g} {scene.unit}", "a third less", left <= harm * 2 / 3),
    ]


def many(recording: Path) -> list[bool]:
    page = recording.with_suffix(".html")
    measure(BUILD / "bin/bench_requests_run", recording, MANY)
    seconds = min(measure(PERTOKEN, "report", recording, "--requests").wall_s for _ in range(3))
    measure(PERTOKEN, "report", recording, "--html", page)
    megabytes = page.stat().st_size / 1e6
    return [
        show(f"report --requests, of {MANY:,}", f"{seconds:.2f} s", "under 2 s", seconds < 2),
        show("  its page", f"{megabytes:.1f} MB", "under 5 MB", megabytes < 5),
    ]


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "run.ptk")
        met = [each for kind in SCENES for each in score(kind, recording)] + many(recording)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
