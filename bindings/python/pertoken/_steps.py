"""Lanes, steps and requests."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Literal

from pertoken import _native
from pertoken._decorators import Function, within, yields

Role = Literal["main", "draft"]
Phase = Literal["prefill", "decode", "mixed", "other"]
Ending = Literal["stop", "length", "cancelled", "error"]


class Lane:
    """One engine context. It lasts as long as the process, so make it once."""

    def __init__(self, model: str, *, role: Role = "main") -> None:
        self._id = _native.lane_create(model, role)

    def set(self, setting: str, value: object) -> None:
        """Names a setting that reports show beside the lane. The last value stands."""
        _native.lane_set(self._id, setting, str(value))

    def set_group(self, group: str, rank: int) -> None:
        """Says that this lane is one rank of a model that several lanes or processes share."""
        _native.lane_set_group(self._id, group, rank)


def _id_of(lane: Lane | None) -> int:
    if not isinstance(lane, Lane | None):
        raise TypeError(f"lane must be a pertoken.Lane, not {lane!r}")
    return 0 if lane is None else lane._id


class Step:
    """One pass on a lane, as a context manager or as a decorator that makes a step of each call.

    Tokens that are not given are 1 for a decode step, and otherwise 0.
    """

    def __init__(
        self,
        phase: Phase,
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        lane: Lane | None = None,
    ) -> None:
        self._phase = _native.phase(phase)
        self._lane = _id_of(lane)
        usual = int(phase == "decode")
        self._input = usual if input_tokens is None else input_tokens
        self._output = usual if output_tokens is None else output_tokens
        self._id = 0
        self._outer: int | None = None  # while it is open, the step that its context had before

    def begin(self) -> "Step":
        """For a step that no `with` block can hold. Returns the step."""
        if self._outer is not None:
            raise RuntimeError("this Step is open already. Make one for each pass")
        self._id = _native.step_begin(self._lane, self._phase, self._input, self._output)
        self._outer = _native.step_enter(self._id)
        return self

    def end(self) -> None:
        """Ending it again does nothing."""
        if self._id and self._outer is not None:
            _native.step_end(self._id)
            _native.step_leave(self._id, self._outer)
        self._outer = None

    def __enter__(self) -> "Step":
        return self.begin()

    def __exit__(self, *exception: object) -> None:
        self.end()

    def __call__(self, function: Function) -> Function:
        if yields(function):
            raise TypeError("a generator's last pass yields nothing, so put `with pertoken.Step(...)` in its loop")
        return within(function, lambda: copy(self))

    def set_tokens(self, *, input_tokens: int | None = None, output_tokens: int | None = None) -> None:
        """Corrects the tokens, while the step is open or soon after its end."""
        processed = self._input if input_tokens is None else input_tokens
        emitted = self._output if output_tokens is None else output_tokens
        _native.step_set_tokens(self._id, processed, emitted)
        self._input, self._output = processed, emitted

    def counts(self) -> dict[str, int] | None:
        """What has been counted for this step, or None if it was not recorded or is some 500 steps old."""
        return _native.step_counts(self._id)

    @contextmanager
    def join(self) -> Iterator[None]:
        """Makes the calling thread or task work for this step. It is needed only while several are open."""
        step = self._id
        outer = _native.step_enter(step)
        _native.follow_context()
        try:
            yield
        finally:
            _native.step_leave(step, outer)
            _native.follow_context()


class Request:
    """One generation. It ends with its `with` block, or at `end()`.

    Make it on arrival, before any queue, or else give its `arrival` as `time.monotonic()` had it.
    """

    _id = 0

    def __init__(self, *, lane: Lane | None = None, arrival: float | None = None) -> None:
        waited = 0 if arrival is None else time.monotonic() - arrival
        if not waited >= 0:
            raise ValueError(f"arrival must be an earlier reading of time.monotonic(), not {arrival!r}")
        self._id = _native.request_begin(_id_of(lane), int(min(waited, 1e9) * 1e9))

    def __enter__(self) -> "Request":
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()

    def __del__(self) -> None:
        self.end()

    def join(self, step: Step) -> None:
        """Says that an open step works for this request, perhaps among others."""
        _native.request_join(self._id, step._id)

    def add_tokens(self, tokens: int = 1) -> None:
        """The request has got more output tokens, now."""
        _native.request_add_tokens(self._id, tokens)

    def set_slot(self, slot: int) -> None:
        """Names the slot that serves it, for an engine that has a fixed set of them."""
        _native.request_set_slot(self._id, slot)

    def set_prompt(self, *, cached: int, processed: int, repeated: int = 0) -> None:
        """The tokens of its prompt. `repeated` are those processed that an earlier request had had processed too."""
        _native.request_set_prompt(self._id, cached, processed, repeated)

    def preempt(self) -> None:
        """It has lost its place because the cache was full, and waits until it joins a step again."""
        _native.request_preempt(self._id)

    def end(self, ending: Ending | None = None) -> None:
        """The request has finished, or was given up. Later calls on it do nothing."""
        if self._id:
            _native.request_end(self._id, ending)
            self._id = 0
