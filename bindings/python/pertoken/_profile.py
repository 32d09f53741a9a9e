"""Recording a block of this process."""

import os
import subprocess
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pertoken import _command, _switch
from pertoken._recording import Recording


@contextmanager
def profile(path: str | os.PathLike[str] | None = None) -> Iterator[Recording]:
    """Records what every thread of this process does during the block, with pertoken switched on.

    The recording goes to `path`, replacing it, or to a temporary file that lasts as long as the result. It is whole
    after the block, even one that raised. Raises Error if the block cannot be recorded.
    """
    try:
        _switch.share_until_exit()
    except OSError as error:
        raise _command.Error(error.strerror) from error
    with ExitStack() as stack:
        if path is None:
            recording = _temporary_recording()
            stack.enter_context(_recorder(recording.path))
        else:
            stack.enter_context(_recorder(Path(path).absolute()))
            recording = Recording(path)
        stack.enter_context(_switch.switched_on())
        recording._unfinished = True
        stack.callback(setattr, recording, "_unfinished", False)
        yield recording


def _temporary_recording() -> Recording:
    descriptor, name = tempfile.mkstemp(prefix="pertoken-", suffix=".ptk")
    os.close(descriptor)
    recording = Recording(name)
    weakref.finalize(recording, _remove, recording.path, os.getpid())
    return recording


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:
        with suppress(OSError):
            path.unlink()


@contextmanager
def _recorder(path: Path) -> Iterator[None]:
    """The command reads the rings as the block runs, so a block may be of any length."""
    owner = os.getpid()
    pipe = subprocess.PIPE
    command: list[str | Path] = [_command.COMMAND, "record", "--pid", str(owner), "-o", path, "--block"]
    # In a session of its own, so that Ctrl-C ends the block and not its recording.
    child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True)
    assert child.stdout is not None

    def stop() -> _command.Error | None:
        # A byte, as forked children hold the pipe open too.
        complaint = child.communicate(b"\n")[1]
        return _command.failure(complaint, child.returncode) if child.returncode != 0 else None

    problem = None
    try:
        if not child.stdout.read(1):
            raise stop() or _command.Error("the recorder ended before the block began")
        yield
    finally:
        # A child that was forked in the block leaves it too, but the recorder is its parent's.
        if os.getpid() == owner and child.returncode is None:
            problem = stop()
    # Not reached if the block raised: its own exception matters more.
    if problem is not None:
        raise problem
