"""The steps and requests of mlx-lm's loops, which start the next pass before they read this one's token.

A step is a call of the model, and lasts until the next. Each token is credited to the step that computed it. The last
pass, whose token nobody reads, is of the phase `other`.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from .. import _native
from . import callers, mlx_models
from .hooks import OTHER, Finish
from .loops import loop

_CHOOSING = _native.site("sample", "choose tokens")


@dataclass(eq=False)
class Pass:
    step: int
    input_tokens: int
    output_tokens: int = 0
    readers: int = 0
    """The sequences that may yet take a token from it."""


@dataclass(eq=False)
class Sequence:
    request: int
    context: int = 0
    unread: deque[Pass] = field(default_factory=deque)


class Passes:
    """One loop. A subclass says what each call of the model is."""

    def __init__(self) -> None:
        self.open: Pass | None = None
        self._is_for_tokens = False
        self._choosing_since = self._paused = 0

    def on_pass(self, model: Any, rows: int, columns: int) -> Finish | None:
        raise NotImplementedError

    def resume(self) -> Finish:
        """The loop runs on this thread until the result is called."""
        loop.finish()
        outer, mlx_models.thread.on_pass = mlx_models.thread.on_pass, self.on_pass

        def suspend(_result: Any) -> None:
            mlx_models.thread.on_pass = outer
            self._stop_choosing()
            if self.open is not None:
                self._paused = _native.step_pause(self.open.step)
                callers.threads.watch.leave_model(callers.HOST)

        return suspend

    def begin(self, lane: int, phase: int, tokens: int, sequences: list[Sequence], gives_tokens: bool) -> Finish:
        self._stop_choosing()
        callers.threads.watch.enter_model()
        if self.open is not None:
            _native.step_end(self.open.step)
        self.open = Pass(_native.step_begin(lane, phase, tokens, 0), tokens)
        self._is_for_tokens = gives_tokens
        if sequences:
            _native.step_set_batch(self.open.step, len(sequences), sum(each.context for each in sequences))
        for sequence in sequences:
            _native.request_join(sequence.request, self.open.step)
            if gives_tokens:
                sequence.unread.append(self.open)
                self.open.readers += 1
        return self._model_returned

    def _model_returned(self, _logits: Any) -> None:
        if self._is_for_tokens:
            self._choosing_since = _native.now()
        callers.threads.watch.leave_model(callers.SAMPLE if self._is_for_tokens else callers.HOST)

    def _stop_choosing(self) -> None:
        if self._choosing_since:
            _native.span_since(_CHOOSING, self._choosing_since, 0)
            self._choosing_since = 0

    def credit(self, sequence: Sequence, source: Pass) -> None:
        source.output_tokens += 1
        _native.step_set_tokens(source.step, source.input_tokens, source.output_tokens)
        _native.request_add_tokens(sequence.request, 1)

    def drop(self, sequence: Sequence, ending: str | None) -> None:
        if ending is None:
            _native.request_end_at_last_token(sequence.request)
        else:
            _native.request_end(sequence.request, ending)
        for unread in sequence.unread:
            unread.readers -= 1
            if unread.readers == 0 and unread.output_tokens == 0:
                _native.step_set_phase(unread.step, OTHER)
        sequence.unread.clear()

    def finish(self) -> None:
        """The last step ends where the loop was last suspended."""
        callers.threads.watch.rest()
        if self.open is not None:
            _native.step_end_at(self.open.step, self._paused)
            self.open = None
