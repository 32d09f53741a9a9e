"""Following mlx-lm's generators: the plain one, the speculative one, and the batches of its server."""

import functools
import inspect
import threading
import weakref
from collections.abc import Generator
from typing import Any

from .. import _native
from .hooks import DECODE, PREFILL, Finish, Function, around, hook, note_fault, note_missing
from .mlx_models import ENGINE, lane_of
from .mlx_passes import Passes, Sequence

_followed: set[int] = set()


def follow(module: Any) -> None:
    if id(module) in _followed:
        return
    _followed.add(id(module))
    for name in ("generate_step", "speculative_generate_step"):
        if inspect.isgeneratorfunction(function := getattr(module, name, None)):
            setattr(module, name, _following(function))
        else:
            note_missing(ENGINE, name)
    for kind, name, begin in (
        ("BatchGenerator", "insert_segments", _inserting),
        ("BatchGenerator", "remove", lambda generator, uids, *_, **__: _batch_of(generator).cancel(uids)),
        ("BatchGenerator", "close", lambda generator: _batches[generator].close() if generator in _batches else None),
        ("BatchGenerator", "next", _advancing),
        ("BatchGenerator", "next_generated", _advancing),
        ("PromptProcessingBatch", "prompt", functools.partial(_prompting, False)),
        ("PromptProcessingBatch", "generate", functools.partial(_prompting, True)),
        ("GenerationBatch", "next", _decoding),
    ):
        hook(ENGINE, getattr(module, kind, None), name, begin)


class _Single(Passes):
    def __init__(self, given: dict[str, Any]) -> None:
        super().__init__()
        self._model, self._draft = given["model"], given.get("draft_model")
        self._lane = lane_of(self._model)
        self._draft_lane = 0 if self._draft is None else lane_of(self._draft, "draft")
        embeddings, cache = given.get("input_embeddings"), given.get("prompt_cache")
        self._prompt_left = self._draft_prompt_left = len(given["prompt"] if embeddings is None else embeddings)
        self._tokens_left = given["max_tokens"]
        cached = getattr(cache[0], "offset", 0) if cache else 0
        self._sequence = Sequence(_native.request_begin(self._lane, 0), cached)
        _native.request_set_prompt(self._sequence.request, cached, self._prompt_left, 0)

    def on_pass(self, model: Any, rows: int, columns: int) -> Finish | None:
        if model is self._draft and model is not self._model:
            phase = PREFILL if self._draft_prompt_left > 0 else DECODE
            self._draft_prompt_left -= columns
            finish = self.begin(self._draft_lane, phase, columns, [], False)
            if self.open is not None and self._draft_prompt_left <= 0:
                _native.step_set_tokens(self.open.step, columns, 1)
            return finish
        if model is not self._model:
            return None
        phase = PREFILL if self._prompt_left > 0 else DECODE
        self._prompt_left -= columns
        self._sequence.context += columns
        if self._draft is not None:
            self._sequence.unread.clear()
        return self.begin(self._lane, phase, rows * columns, [self._sequence], self._prompt_left <= 0)

    def advancing(self, _inner: object) -> Finish:
        suspend = self.resume()

        def finish(item: Any) -> None:
            if item is not None and (unread := self._sequence.unread):
                # A pass that checks a draft gives several tokens, and none runs ahead of it.
                self.credit(self._sequence, unread.popleft() if self._draft is None else unread[0])
                self._tokens_left -= 1
                if self._tokens_left == 0:
                    _native.request_end(self._sequence.request, "length")
            suspend(item)

        return finish

    def close(self) -> None:
        self.drop(self._sequence, None)
        self.finish()


def _following(function: Function) -> Function:
    signature = inspect.signature(function)

    def start(args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Single | None:
        try:
            given = signature.bind(*args, **kwargs)
            given.apply_defaults()
            return _Single(given.arguments) if _native.enabled() else None
        except Exception as error:
            note_fault(ENGINE, error)
            return None

    @functools.wraps(function)
    def generate(*args: Any, **kwargs: Any) -> Generator[Any, None, None]:
        inner = function(*args, **kwargs)
        if (single := start(args, kwargs)) is None:
            yield from inner
            return
        advance = around(ENGINE, next, single.advancing)
        try:
            while True:
                try:
                    # In a list, so that this frame does not keep the token's probabilities.
                    items = [advance(inner)]
                except StopIteration:
                    return
                yield items.pop()
        finally:
            inner.close()
            single.close()

    return generate


class _Batch(Passes):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.lane = lane_of(model)
        self.sequences: dict[int, Sequence] = {}
        self.upcoming: tuple[int, list[int], bool] | None = None
        """The next pass's phase, its sequences, and whether it gives them tokens."""

    def on_pass(self, model: Any, rows: int, columns: int) -> Finish | None:
        if self.upcoming is None:
            return None
        phase, uids, gives_tokens = self.upcoming
        sequences = [self.sequences[uid] for uid in uids if uid in self.sequences]
        return self.begin(self.lane, phase, rows * columns, sequences, gives_tokens)

    def expect(self, phase: int, uids: list[int], lengths: list[int], gives_tokens: bool) -> None:
        self.upcoming = phase, list(uids), gives_tokens
        for uid, length in zip(uids, lengths, strict=True):
            if uid in self.sequences:
                self.sequences[uid].context += length

    def end(self, uid: int, ending: str) -> None:
        if (sequence := self.sequences.pop(uid, None)) is not None:
            self.drop(sequence, ending)

    def cancel(self, uids: list[int]) -> None:
        for uid in uids:
            self.end(uid, "cancelled")
        if not self.sequences:
            self.finish()

    def close(self) -> None:
        self.cancel(list(self.sequences))


class _Thread(threading.local):
    batch: _Batch | None = None


_thread = _Thread()
_batches: weakref.WeakKeyDictionary[Any, _Batch] = weakref.WeakKeyDictionary()


def _batch_of(generator: Any) -> _Batch:
    if generator not in _batches:
        _batches[generator] = _Batch(generator.model)
    return _batches[generator]


def _inserting(generator: Any, segments: Any, *args: Any, **kwargs: Any) -> Finish:
    batch = _batch_of(generator)
    histories = (args[2] if len(args) > 2 else kwargs.get("all_tokens")) or [()] * len(segments)
    sizes = [(len(history), sum(map(len, parts))) for history, parts in zip(histories, segments, strict=False)]

    def finish(uids: list[int] | None) -> None:
        for uid, (cached, new) in zip(uids or (), sizes, strict=False):
            batch.sequences[uid] = Sequence(_native.request_begin(batch.lane, 0), cached)
            _native.request_set_prompt(batch.sequences[uid].request, cached, new, 0)

    return finish


def _advancing(generator: Any) -> Finish:
    batch = _thread.batch = _batch_of(generator)
    suspend = batch.resume()

    def finish(result: Any) -> None:
        _thread.batch = batch.upcoming = None
        suspend(result)
        if not batch.sequences:
            batch.finish()

    return finish


def _prompting(gives_tokens: bool, prompts: Any, tokens: list[list[int]]) -> None:
    if _thread.batch is not None:
        _thread.batch.expect(PREFILL, prompts.uids, list(map(len, tokens)), gives_tokens)


def _decoding(generation: Any) -> Finish | None:
    if (batch := _thread.batch) is None:
        return None
    batch.expect(DECODE, generation.uids, [1] * len(generation.uids), True)

    def finish(responses: Any) -> None:
        for response in responses or ():
            if (sequence := batch.sequences.get(response.uid)) is not None and sequence.unread:
                batch.credit(sequence, sequence.unread.popleft())
            if response.finish_reason is not None:
                batch.end(response.uid, "length" if response.finish_reason == "length" else "stop")

    return finish
