"""Running commands, and the two ways to fail."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from devkit.paths import ROOT

Command = Sequence[str | Path]


class DevError(Exception):
    """Ends `./dev` with this message."""


class Unavailable(DevError):
    """Something optional cannot be had on this machine: the caller falls back or skips, and says why."""


class CommandFailed(DevError):
    def __init__(self, command: Command, status: int) -> None:
        super().__init__(f"exit status {status} from: {shlex.join(map(str, command))}")
        self.status = status


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def excuse(reason: Unavailable) -> str:
    """Why tests may be skipped. In CI they may not be, and this raises DevError."""
    if os.environ.get("CI"):
        raise DevError(f"CI must have all that the tests use, but {reason}")
    return str(reason)


def run(command: Command, env: Mapping[str, str] | None = None, stdin: int | None = None, cwd: Path = ROOT) -> None:
    """Runs `command`, by default at the top of the checkout, with `env` added to the environment."""
    try:
        status = subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, stdin=stdin).returncode
    except FileNotFoundError as error:
        raise DevError(f"{command[0]} was not found") from error
    if status != 0:
        raise CommandFailed(command, status)
