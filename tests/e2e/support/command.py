"""Running a program to its end, with its output captured."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest


def environment(changes: Mapping[str, object] | None = None) -> dict[str, str]:
    """This process's environment with `changes` applied. A value of None removes the variable."""
    return {name: str(value) for name, value in {**os.environ, **(changes or {})}.items() if value is not None}


def kill_group(process: subprocess.Popen) -> None:
    """Ends a process that leads its own group, and whatever it started."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run(
    command: Sequence[object],
    *,
    cwd: Path | None = None,
    env: Mapping[str, object] | None = None,
    input: str | bytes | None = None,
    timeout: float = 120,
    check: bool = False,
    text: bool = True,
) -> subprocess.CompletedProcess:
    """Fails the test on a timeout, and with `check` on a non-zero exit. With no `input`, stdin is empty."""
    words = [str(word) for word in command]
    with subprocess.Popen(
        words,
        cwd=cwd,
        env=environment(env),
        stdin=subprocess.DEVNULL if input is None else subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A model with random weights can print any byte.
        errors="backslashreplace" if text else None,
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except subprocess.TimeoutExpired as expired:
            kill_group(process)
            pytest.fail(f"{words} ran for over {timeout} s. Its stderr ends:\n{(expired.stderr or b'')[-4000:]!r}")
        except BaseException:
            kill_group(process)
            raise
    if check and process.returncode != 0:
        pytest.fail(f"{words} exited with {process.returncode}. Its stderr ends:\n{stderr[-4000:]}")
    return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)


@dataclass(frozen=True)
class Program:
    """Calling it runs the program in `cwd`, with the options of `run`."""

    path: Path
    cwd: Path

    def __call__(self, *arguments: object, **options) -> subprocess.CompletedProcess:
        return run([self.path, *arguments], **{"cwd": self.cwd, **options})


def variables_in(printed: subprocess.CompletedProcess) -> dict[str, str]:
    """What `pertoken env` printed."""
    assert printed.returncode == 0, printed.stderr
    return dict(line.split("=", 1) for line in printed.stdout.splitlines())
