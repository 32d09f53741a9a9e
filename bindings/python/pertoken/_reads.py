"""The read tracker, for engines that stream weights from storage."""

import json
import operator
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

from pertoken import _native

Source = Literal["prefill", "demand", "prefetch"]
Result = TypeVar("Result")

_SOURCES = ("prefill", "demand", "prefetch")
_ALL = -1
_FOREVER_NS = 2**64 - 1
# Only the main thread handles signals, and only between calls.
_SIGNAL_CHECK_NS = 250_000_000


class Ticket:
    """One read, from `ReadTracker.ticket()`. Any thread may use it."""

    _held: _native.Ticket

    def __init__(self) -> None:
        raise TypeError("a Ticket comes from ReadTracker.ticket()")

    def measure(self, read: Callable[[], Result]) -> Result:
        """Times `read`. Its result and exceptions pass through, and fail the read unless it is a size or a buffer."""
        size = -1
        self.begin()
        try:
            result = read()
            size = _size_of(result)
            return result
        finally:
            self._held.finish_blocking(size)

    def begin(self) -> None:
        """Starts the read's clock."""
        self._held.begin()

    def finish(self, read_bytes: int) -> None:
        """Ends the read, with the bytes that it got or a negative number for an error. Only the first call counts."""
        self._held.finish(operator.index(read_bytes))

    def done(self) -> bool:
        return self._held.done()

    def failed(self) -> bool:
        """Whether it has ended with an error, or with other than the bytes asked for."""
        return self._held.failed()

    def wait(self, timeout: float | None = None) -> bool:
        """Blocks until it is done or `timeout` seconds have passed, on the ledger's read line.

        Returns whether the read has completed: False if it has failed, or is still pending.
        """
        return (self.done() or self._block(timeout)) and not self.failed()

    def _block(self, timeout: float | None) -> bool:
        _native.follow_context()
        left_ns = _FOREVER_NS if timeout is None else int(min(max(timeout, 0) * 1e9, _FOREVER_NS))
        if threading.current_thread() is not threading.main_thread():
            return self._held.wait(left_ns)
        deadline_ns = time.monotonic_ns() + left_ns
        while not self._held.wait(min(left_ns, _SIGNAL_CHECK_NS)):
            if (left_ns := deadline_ns - time.monotonic_ns()) <= 0:
                return False
        return True


def _size_of(result: Any) -> int:
    if result is None:  # a non-blocking read that got nothing
        return 0
    if isinstance(result, int):
        return result
    try:
        return operator.index(result.nbytes if hasattr(result, "nbytes") else memoryview(result).nbytes)
    except TypeError:
        return -1


class ReadTracker:
    """A table of layer x kind x source. The same name gives the same tracker. Raises ValueError if it is refused."""

    def __init__(self, name: str, layers: int, kinds: Iterable[str] = ("gate", "up", "down")) -> None:
        self._kinds = (kinds,) if isinstance(kinds, str) else tuple(kinds)
        if not self._kinds:
            raise ValueError("a tracker needs at least one kind")
        self._id = _native.tracker_register(name, layers, self._kinds)
        self._name = name
        self._layers = operator.index(layers)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._name, self._layers, self._kinds)

    def ticket(self, layer: int, kind: str, source: Source, size: int, *, item: int | None = None) -> Ticket:
        """Counts a request for `size` bytes. `item` is what is read, such as an expert."""
        cell = self._layer(layer), _position(kind, "kind", self._kinds), _position(source, "source", _SOURCES)
        ticket = object.__new__(Ticket)
        ticket._held = _native.ticket_create(self._id, *cell, size, item is not None, 0 if item is None else item)
        return ticket

    def use(self, layer: int, kind: str, item: int, *, hit: bool) -> None:
        """Says that the step needed `item` now, and whether it was in memory already."""
        _native.tracker_use(self._id, self._layer(layer), _position(kind, "kind", self._kinds), item, bool(hit))

    def total(
        self, *, layer: int | None = None, kind: str | None = None, source: Source | None = None
    ) -> dict[str, int]:
        """The sum of the cells that match."""
        text = _native.tracker_snapshot(self._id).read_total(
            _ALL if layer is None else self._layer(layer),
            _ALL if kind is None else _position(kind, "kind", self._kinds),
            _ALL if source is None else _position(source, "source", _SOURCES),
        )
        return dict(json.loads(text))

    def _layer(self, layer: int) -> int:
        if not 0 <= (index := operator.index(layer)) < self._layers:
            raise ValueError(f"layer must be from 0 to {self._layers - 1}, not {layer!r}")
        return index


def _position(word: str, what: str, words: tuple[str, ...]) -> int:
    if word not in words:
        raise ValueError(f"{what} must be one of {', '.join(words)}, not {word!r}")
    return words.index(word)
