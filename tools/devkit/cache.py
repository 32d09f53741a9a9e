"""Cache entries that are whole or absent, whatever is interrupted and however many checkouts ask at once."""

import fcntl
import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from devkit.paths import cache_dir
from devkit.shell import say

STAMP = ".complete"


def digest(parts: Iterable[str | bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()[:16]


@contextmanager
def locked(name: str) -> Iterator[None]:
    path = cache_dir() / "locks" / name.replace("/", "-")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another process to finish with {name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def directory(name: str, recipe: str, install: Callable[[Path], None]) -> Path:
    """The directory `name`, which `install` fills from nothing unless it last finished with the same `recipe`.

    Environments hold their own absolute path and cannot be renamed into place, so a stamp marks the finished ones.
    """
    path = cache_dir() / name
    stamp = path / STAMP
    with locked(name):
        if not (stamp.is_file() and stamp.read_text() == recipe):
            stamp.unlink(missing_ok=True)
            if path.exists():
                shutil.rmtree(path)
            install(path)
            stamp.write_text(recipe)
    return path


def file(name: str, write: Callable[[Path], None]) -> Path:
    """The file `name`, which `write` makes under a temporary name if it is absent."""
    path = cache_dir() / name
    with locked(name):
        if not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(path.name + ".partial")
            try:
                write(partial)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
    return path
