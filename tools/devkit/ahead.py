"""Gets later stages' downloads and builds done while earlier stages leave a core idle."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from devkit import cmake, macos, prepare, python
from devkit.paths import ROOT

PRESETS = ("asan", "tsan", "aarch64")


@contextlib.contextmanager
def working(later_stages: bool) -> Iterator[None]:
    """It is silent, and may fail or be cut short: each stage still asks for all that it needs, and shows any error."""
    nothing = subprocess.DEVNULL
    command = [sys.executable, "-m", "devkit.ahead", *(["--later"] if later_stages else [])]
    worker = subprocess.Popen(command, cwd=ROOT, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGTERM)
        worker.wait()


def give_way() -> None:
    """Linux may share the CPUs among sessions first, and the tests start their programs in sessions of their own."""
    os.nice(19)
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text("19")


if __name__ == "__main__":
    prepare.subjects(prepare.MAIN_DOWNLOADS)
    if "--later" in sys.argv:
        prepare.subjects([*prepare.EXTRA_SUBJECTS, *python.SUBJECTS])
        give_way()
        for preset in PRESETS:
            cmake.build(preset)
        macos.build()
