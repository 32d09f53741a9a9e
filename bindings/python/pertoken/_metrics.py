"""Counters, gauges, histograms, decisions and snapshots. They are always on."""

import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from pertoken import _native
from pertoken._decorators import Function, within
from pertoken._native import counter_add, histogram_record

Labels = Mapping[str, object]


def _texts(labels: Labels | None) -> dict[str, str]:
    return {name: str(value) for name, value in (labels or {}).items()}


class _Metric:
    """It pickles by name, since a handle means nothing to another process."""

    _id: int
    _spec: tuple[str, str, str, dict[str, str], tuple[int, ...]]

    def __getstate__(self) -> object:
        return self._spec

    def __setstate__(self, spec: tuple[str, str, str, dict[str, str], tuple[int, ...]]) -> None:
        self._spec = spec
        self._id = self._register(*spec)

    @staticmethod
    def _register(name: str, help: str, unit: str, labels: dict[str, str], bounds: tuple[int, ...], /) -> int:
        raise NotImplementedError


class Counter(_Metric):
    """A total that only rises. The same name and labels give the same series. Raises ValueError if it is refused."""

    _register = staticmethod(_native.counter_register)

    def __init__(self, name: str, *, help: str = "", unit: str = "", labels: Labels | None = None) -> None:
        self.__setstate__((name, help, unit, _texts(labels), ()))

    def inc(self, amount: int = 1) -> None:
        counter_add(self._id, amount)

    @property
    def value(self) -> int:
        """What all threads have added since the last reset."""
        return _native.counter_value(self._id)

    def reset(self) -> None:
        """Makes `value` start again from 0. Snapshots and exporters go on from the true total."""
        _native.counter_reset(self._id)


class Gauge(_Metric):
    """A number that goes up and down. It is named like a Counter."""

    _register = staticmethod(_native.gauge_register)

    def __init__(self, name: str, *, help: str = "", unit: str = "", labels: Labels | None = None) -> None:
        self.__setstate__((name, help, unit, _texts(labels), ()))

    def set(self, value: float) -> None:
        _native.gauge_set(self._id, value)

    def add(self, amount: float) -> None:
        _native.gauge_add(self._id, amount)

    @property
    def value(self) -> float:
        return _native.gauge_value(self._id)


class Histogram(_Metric):
    """A distribution of integers. It is named like a Counter, and `bounds` are upper-inclusive and ascending."""

    _register = staticmethod(_native.histogram_register)

    def __init__(
        self, name: str, *, help: str = "", unit: str = "", labels: Labels | None = None, bounds: Iterable[int] = ()
    ) -> None:
        self.__setstate__((name, help, unit, _texts(labels), tuple(bounds)))

    def record(self, value: int) -> None:
        histogram_record(self._id, value)

    def time(self) -> "_Stopwatch":
        """A context manager or a decorator that records the nanoseconds of a block, or of each call."""
        return _Stopwatch(self._id)

    def quantile(self, q: float) -> int | None:
        """The value of rank ceil(q * count), within 1%, or None if there is none."""
        return _native.histogram_snapshot(self._id).quantile(0, q)


class _Stopwatch:
    def __init__(self, histogram: int) -> None:
        self._histogram = histogram

    def __enter__(self) -> None:
        self._start = _native.now()

    def __exit__(self, *exception: object) -> None:
        _native.histogram_record_since(self._histogram, self._start)

    def __call__(self, function: Function) -> Function:
        return within(function, lambda: _Stopwatch(self._histogram))


def record_decision(pass_: str, subject: str, choice: str, score: float | None = None) -> None:
    """Records that a compiler's or an autotuner's pass chose `choice` for `subject`."""
    _native.decision_record(pass_, subject, choice, score is not None, 0 if score is None else score)


class Snapshot:
    """Every metric, decision and read tracker at the moment of its making. `later - earlier` is the change."""

    def __init__(self) -> None:
        self._held = _native.snapshot_take()

    def __sub__(self, earlier: "Snapshot") -> "Snapshot":
        if not isinstance(earlier, Snapshot):
            return NotImplemented
        change = object.__new__(Snapshot)
        change._held = self._held.since(earlier._held)
        return change

    @cached_property
    def _metrics(self) -> list[dict[str, Any]]:
        return list(self.to_dict()["metrics"])

    def to_dict(self) -> dict[str, Any]:
        """The lists "metrics", "decisions" and "reads", as in a report."""
        return dict(json.loads(self._held.json()))

    def to_prometheus(self) -> str:
        """The text format 0.0.4."""
        return self._held.prometheus()

    def find(self, name: str, labels: Labels | None = None) -> dict[str, Any] | None:
        """The entry of "metrics" with this name and exactly these labels."""
        index = self._held.find(name, _texts(labels))
        return None if index is None else self._metrics[index]
