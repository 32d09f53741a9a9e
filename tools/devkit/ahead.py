"""Gets later stages' downloads and builds done while earlier stages leave a core idle."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator

from devkit import cmake, macos, prepare, python
from devkit.paths import ROOT

PRESETS = ("asan", "tsan", "aarch64")


@contextlib.contextmanager
def working(later_stages: bool) -> Iterator[None]:
    """It is silent, and may fail or be cut short: each stage still asks for all that it needs, and shows any error."""
    nothing = subprocess.DEVNULL
    command = [sys.executable, "-m", "devkit.ahead", *(["--later"] if later_stages else [])]
    worker = subprocess.Popen(command, cwd=ROOT, stdin=nothing, stdout=nothing, stderr=nothing, process_group=0)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGTERM)
        worker.wait()


if __name__ == "__main__":
    prepare.subjects(prepare.MAIN_DOWNLOADS)
    if "--later" in sys.argv:
        prepare.subjects([*prepare.EXTRA_SUBJECTS, *python.SUBJECTS])
        os.nice(19)
        for preset in PRESETS:
            cmake.build(preset)
        macos.build()
