"""Switching on, and letting the command see this process."""

import atexit
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pertoken import _native


class _State:
    lock = threading.RLock()
    blocks = 0  # of profile(), that are open
    on_after_blocks = False
    keep_segment = os.environ.get("PERTOKEN", "").lower() not in {"", "0", "off", "false", "no"}
    segments: tuple[Path, ...] = ()  # that only profile() has asked for


before_block_ends: set[Callable[[], None]] = set()


def enabled() -> bool:
    """Whether steps, spans, counts and requests are recorded."""
    return _native.enabled()


def set_enabled(enabled: bool) -> None:
    """Turns steps, spans, counts and requests on or off."""
    with _State.lock:
        _State.on_after_blocks = bool(enabled)
        _native.set_enabled(bool(enabled))


def share() -> None:
    """Lets `pertoken top`, `serve` and `record` see this process, as PERTOKEN=1 does. Raises OSError."""
    _share()
    _State.keep_segment = True


def _share() -> None:
    if number := _native.share():
        raise OSError(number, f"pertoken cannot share its telemetry: {os.strerror(number)}. Set PERTOKEN_DIR")


def _segments() -> set[Path]:
    return set(Path(os.environ.get("PERTOKEN_DIR") or "/dev/shm").glob(f"pertoken-*-{os.getpid()}-*"))


def share_until_exit() -> None:
    """A segment outlives its process, for the sidecar's sake. One that nobody asked for by name should not."""
    with _State.lock:
        before = _segments()
        try:
            _share()
        finally:
            _State.segments += tuple(_segments() - before)


@atexit.register
def remove_segments() -> None:
    for path in () if _State.keep_segment else _State.segments:
        with suppress(OSError):
            path.unlink()


@contextmanager
def switched_on() -> Iterator[None]:
    """Blocks may nest and overlap. The last to end puts the switch back."""
    with _State.lock:
        if _State.blocks == 0:
            _State.on_after_blocks = _native.enabled()
        _State.blocks += 1
        _native.set_enabled(True)
    pid = os.getpid()
    try:
        yield
    finally:
        for action in tuple(before_block_ends):
            action()
        with _State.lock:
            if os.getpid() == pid:
                _State.blocks -= 1
                _native.set_enabled(_State.blocks > 0 or _State.on_after_blocks)


def _leave_parents_blocks() -> None:
    _State.lock = threading.RLock()
    _State.segments = ()
    if _State.blocks:
        _State.blocks = 0
        _native.set_enabled(_State.on_after_blocks)


os.register_at_fork(after_in_child=_leave_parents_blocks)
