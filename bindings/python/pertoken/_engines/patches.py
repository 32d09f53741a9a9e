"""Attributes that are replaced only while somebody needs them."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

Patch = tuple[Any, str, Any]
"""An object or a class, the name of an attribute, and what it becomes."""

_ABSENT = object()


class _Applied:
    def __init__(self, patches: Iterable[Patch]) -> None:
        self.users = 0
        self._patches = [(owner, name, value, vars(owner).get(name, _ABSENT)) for owner, name, value in patches]
        for owner, name, value, _ in self._patches:
            _put(owner, name, value)

    def undo(self) -> None:
        for owner, name, value, before in reversed(self._patches):
            if vars(owner).get(name) is value:
                _put(owner, name, before)


def _put(owner: Any, name: str, value: Any) -> None:
    if not isinstance(owner, type):
        # Past torch.nn.Module.__setattr__, which is slow.
        vars(owner)[name] = value
        if value is _ABSENT:
            del vars(owner)[name]
    elif value is _ABSENT:
        delattr(owner, name)
    else:
        setattr(owner, name, value)


class _State:
    lock = threading.Lock()


_applied: dict[int, _Applied] = {}


@contextmanager
def patched(subject: object, patches: Callable[[], Iterable[Patch]]) -> Iterator[None]:
    """Blocks on the same subject may nest and overlap. The first applies its patches, and the last undoes them."""
    key = id(subject)
    with _State.lock:
        if key not in _applied:
            _applied[key] = _Applied(patches())
        _applied[key].users += 1
    try:
        yield
    finally:
        with _State.lock:
            _applied[key].users -= 1
            if _applied[key].users == 0:
                _applied.pop(key).undo()


os.register_at_fork(after_in_child=lambda: setattr(_State, "lock", threading.Lock()))
