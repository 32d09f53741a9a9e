"""`./dev manual`: makes the parts of the manual that come from the command itself."""

import base64
import os
import re
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from devkit import apt, cmake, demo
from devkit.browser import Browser
from devkit.paths import ROOT
from devkit.shell import DevError, say

README = ROOT / "README.md"
REFERENCE = ROOT / "docs/reference.md"
PICTURE = ROOT / "docs/images/report.png"
PICTURE_WIDTH = 1200
# The picture ends above this section. A taller one would push the commands off the README's first screen.
FIRST_LEFT_OUT = "#step"


def capture(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        raise DevError(f"exit status {done.returncode} from {command[0]} {command[1]}:\n{done.stderr[-2000:]}")
    return done


def with_generated(page: Path, name: str, text: str) -> str:
    """The page, with `text` in place of what lies between its two markers called `name`."""
    begin, end = (f"<!-- {edge} generated: {name} -->\n" for edge in ("begin", "end"))
    before, _, rest = page.read_text().partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise DevError(f"{page} needs the lines {begin.strip()} and {end.strip()}")
    return f"{before}{begin}{text}\n{end}{after}"


def fenced(text: str) -> str:
    return "\n".join(["```text", *(line.rstrip() for line in text.strip("\n").splitlines()), "```"])


def verbs(pertoken: Path) -> list[str]:
    listing = re.search(r"^\w*(?:commands|verbs):\n((?:  .*\n)+)", capture(pertoken, "--help").stdout, re.I | re.M)
    if not listing:
        raise DevError("pertoken --help lists no verbs")
    return re.findall(r"^  (\w+)", listing[1], re.M)


def current_reference(pertoken: Path) -> str:
    """What docs/reference.md should hold for this build."""
    parts = (f"### {verb}\n\n{fenced(capture(pertoken, verb, '--help').stdout)}" for verb in verbs(pertoken))
    return with_generated(REFERENCE, "commands", "\n\n".join(parts))


def excerpt(report: str) -> str:
    """The heading, and the decode section down to its ops. Sections are separated by blank lines."""
    heading, *sections = report.strip("\n").split("\n\n")
    for section in sections:
        if section.startswith("decode"):
            return f"{heading}\n\n{section.partition('  top ops')[0]}"
    raise DevError(f"the demo's report has no decode section:\n{report}")


def photograph(page: Path) -> bytes:
    """The top of the page as a PNG."""
    with closing(Browser(page.parent / "browser")) as browser:
        browser.open(page, width=PICTURE_WIDTH, height=2000)
        if browser.errors:
            raise DevError(f"the report's page has errors: {browser.errors}")
        height = browser.on(FIRST_LEFT_OUT, "getBoundingClientRect().top")
        clip = {"x": 0, "y": 0, "width": PICTURE_WIDTH, "height": int(height), "scale": 1}
        return base64.b64decode(browser.call("Page.captureScreenshot", format="png", clip=clip)["data"])


def update(pertoken: Path) -> None:
    REFERENCE.write_text(current_reference(pertoken))
    with tempfile.TemporaryDirectory() as folder:
        recording, page = Path(folder, "demo.ptk"), Path(folder, "demo.html")
        capture(pertoken, "run", "-o", recording, "--", *demo.completion(), "-t", str(2 * len(os.sched_getaffinity(0))))
        # The same text as `run` prints, but without the engine's log around it.
        report = capture(pertoken, "report", recording, "--html", page).stdout
        README.write_text(with_generated(README, "output", fenced(excerpt(report))))
        PICTURE.write_bytes(photograph(page))
    say(f"Updated {', '.join(str(path.relative_to(ROOT)) for path in (REFERENCE, README, PICTURE))}")


def main() -> None:
    apt.install("build", "test", "test-all")
    update(cmake.build("dev") / "bin/pertoken")
