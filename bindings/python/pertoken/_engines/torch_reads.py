"""Counts of the reads that bring a tensor's values to Python."""

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from types import MethodType
from typing import Any, Literal

import torch

from .._native import Span, count, count_register
from . import callers, torch_modules
from .patches import Patch, patched
from .torch_modules import is_compiling

_MOST_UNNAMED_WAITS = 4
_READS = {
    "item_reads": ("item", "__bool__", "__int__", "__float__", "__index__"),
    "blob_reads": ("tolist", "numpy", "cpu"),
}


class Reads(threading.local):
    counted_on: Literal["cpu", "device"] | None = None
    """Where the tensors are whose reads by this thread count."""
    waits = 0
    """In this step. Those past a few have their callers named."""


reads = Reads()


def watching_reads() -> AbstractContextManager[None]:
    def patches() -> Iterator[Patch]:
        for kind, names in _READS.items():
            for name in names:
                yield torch.Tensor, name, _counted(getattr(torch.Tensor, name), name, kind)

    return patched(torch.Tensor, patches)


class _CountedRead:
    """Stands in for a method of Tensor. It equals that method, which subclasses look up in `__torch_function__`."""

    def __init__(self, read: Callable[..., Any], name: str, kind: str) -> None:
        functools.update_wrapper(self, read)
        self._read, self._kind, self._is_copy = read, count_register(kind), name == "cpu"
        self._wait = Span("sync", f"Tensor.{name}")

    def __get__(self, tensor: Any, _owner: Any = None) -> Any:
        return self if tensor is None else MethodType(self, tensor)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._read

    def __hash__(self) -> int:
        return hash(self._read)

    def __call__(self, tensor: Any, *args: Any, **kwargs: Any) -> Any:
        if is_compiling() or reads.counted_on is None:
            return self._read(tensor, *args, **kwargs)
        # `__torch_function__` is handed this object, and calls it again.
        counted_on, reads.counted_on = reads.counted_on, None
        try:
            if torch_modules.device_of(tensor) != "cpu":
                count(self._kind, 1)
                reads.waits += 1
                if reads.waits > _MOST_UNNAMED_WAITS:
                    callers.record_wait(sys._getframe(1))
                with self._wait:
                    return self._read(tensor, *args, **kwargs)
            if counted_on == "cpu" and not self._is_copy:
                count(self._kind, 1)
            return self._read(tensor, *args, **kwargs)
        finally:
            reads.counted_on = counted_on


_counted = functools.lru_cache(maxsize=32)(_CountedRead)


def uncounted_list(tensor: Any) -> list[Any]:
    """For pertoken's own reads."""
    counted_on, reads.counted_on = reads.counted_on, None
    try:
        return list(tensor.reshape(-1).tolist())
    finally:
        reads.counted_on = counted_on
