"""The size of the page for 100,000 made-up steps with ten noisy lines each, and its speed in headless Chromium."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from devkit.browser import Browser
from harness import BUILD, PERTOKEN, show

STEPS = 100_000
OPS_A_STEP = 64
ROUNDS = 9
# The handler draws at once, and reading a pixel back waits for the painting.
KEY_MS = """(() => {
    const canvas = document.querySelector("#steps canvas");
    const start = performance.now();
    canvas.dispatchEvent(new KeyboardEvent("keydown", {key: "%s"}));
    canvas.getContext("2d").getImageData(0, 0, 1, 1);
    return performance.now() - start;
})()"""


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        recording, page = Path(name, "run.ptk"), Path(name, "run.html")
        subprocess.run([BUILD / "bin/bench_html_run", recording, str(STEPS), str(OPS_A_STEP), "MUL_MAT"], check=True)
        subprocess.check_output([PERTOKEN, "report", recording, "--html", page])
        browser = Browser(Path(name, "profile"))
        opens, redraws, steps = [], [], []
        try:
            for _ in range(ROUNDS):
                start = time.perf_counter()
                browser.open(page)
                opens.append(1000 * (time.perf_counter() - start))
                redraws.append(browser.evaluate(KEY_MS % "0"))
                steps.append(browser.evaluate(KEY_MS % "PageDown"))
        finally:
            browser.close()
        targets = [
            ("Size", page.stat().st_size / 1e6, 5, "MB"),
            ("Opening it", statistics.median(opens), 1000, "ms"),
            ("Redrawing all steps", statistics.median(redraws), 100, "ms"),
            ("Opening a step", statistics.median(steps), 100, "ms"),
        ]
    met = [
        show(title, f"{figure:.1f} {unit}", f"under {most} {unit}", figure < most)
        for title, figure, most, unit in targets
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
