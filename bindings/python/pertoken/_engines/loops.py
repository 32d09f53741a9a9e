"""Steps and requests of a loop that the user wrote, from the calls of its model alone.

A step lasts until the next call if that goes on generating. Otherwise it ended when its own call did.
"""

import atexit
import threading

from .. import _native
from . import callers
from .hooks import DECODE, PREFILL


class Loop(threading.local):
    step = 0
    _request = 0
    _lane = _rows = _columns = _context = _paused = _cached = 0
    _cache: int | None = None
    _has_decoded = False

    def may_begin(self) -> bool:
        """Not within a step that the program has marked itself."""
        return _native.marked_step() in (0, self.step)

    def pass_begins(self, lane: int, rows: int, columns: int, cache: object | None) -> None:
        is_same = self.step != 0 and lane == self._lane and rows <= self._rows
        shares_cache = is_same and cache is not None and self._cache in (None, id(cache))
        decodes = columns == 1 if shares_cache else is_same and cache is None and columns == self._columns + 1
        more_prompt = shares_cache and self._cache is not None and not decodes and not self._has_decoded
        if decodes or more_prompt:
            self._go_on(first_token=decodes and not self._has_decoded)
        else:
            self.finish()
            callers.threads.watch.rest()
            self._request = _native.request_begin(lane, 0)
            self._cached = self._context = self._context if shares_cache and self._cache is not None else 0
        self._context = self._context + columns if shares_cache or not decodes else columns
        self._lane, self._rows, self._columns, self._has_decoded = lane, rows, columns, decodes
        self._cache = None if cache is None else id(cache)
        self.step = _native.step_begin(lane, DECODE if decodes else PREFILL, rows * columns, rows if decodes else 0)
        _native.step_set_batch(self.step, rows, rows * self._context)
        _native.request_join(self._request, self.step)
        if not decodes:
            _native.request_set_prompt(self._request, self._cached, self._context - self._cached, 0)

    def _go_on(self, first_token: bool) -> None:
        """A pass's token is known to have been chosen only now."""
        callers.threads.watch.enter_model()
        if first_token:
            _native.step_set_tokens(self.step, self._rows * self._columns, self._rows)
        if first_token or self._has_decoded:
            _native.request_add_tokens(self._request, 1)
        _native.step_end(self.step)

    def pass_ended(self) -> None:
        self._paused = _native.step_pause(self.step)
        _native.take_first_eval_return()
        callers.threads.watch.leave_model(callers.HOST)

    def finish(self) -> None:
        if self.step == 0:
            return
        callers.threads.watch.rest()
        # MLX computes a pass only when the loop asks for its result.
        ended = max(self._paused, _native.take_first_eval_return())
        if self._has_decoded:
            _native.request_add_token_at(self._request, ended)
        _native.request_end_at_last_token(self._request)
        _native.step_end_at(self.step, ended)
        self.step = 0


loop = Loop()
atexit.register(loop.finish)
