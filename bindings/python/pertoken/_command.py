"""The pertoken command, which the package carries and which does all analysis."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

COMMAND = Path(__file__).absolute().parent / "bin" / "pertoken"


class Error(Exception):
    """A block could not be recorded, or a file could not be read as a recording. The message says why."""


def main() -> NoReturn:
    """Becomes the command."""
    # Python ignores these, and the program under `pertoken run` would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(COMMAND, ["pertoken", *sys.argv[1:]], _given_environment())


def _given_environment() -> dict[bytes, bytes]:
    """In the C locale Python sets LC_CTYPE for itself, which could change what a profiled program does."""
    try:
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    except OSError:
        return dict(os.environb)
    return {name: value for name, equals, value in (entry.partition(b"=") for entry in entries) if name and equals}


def failure(stderr: bytes, status: int) -> Error:
    message = stderr.decode(errors="replace").strip().removeprefix("pertoken: ")
    return Error(message or f"the pertoken command ended with status {status}")


def run(*arguments: str | Path) -> tuple[str, str]:
    """What the command prints on stdout and on stderr."""
    result = subprocess.run([COMMAND, *arguments], stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode != 0:
        raise failure(result.stderr, result.returncode)
    return result.stdout.decode(errors="replace"), result.stderr.decode(errors="replace")
