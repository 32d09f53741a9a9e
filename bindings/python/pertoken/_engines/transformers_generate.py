"""Following one call of transformers' `generate`. Before and after it, the model carries nothing of ours."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, Literal

import torch
import transformers

from .. import _native
from . import callers, torch_modules, torch_reads
from .hooks import Finish, Function, around, model_name, note_fault, note_missing
from .patches import Patch, patched
from .torch_modules import is_compiling

ENGINE = "transformers"

Role = Literal["main", "draft"]


class Model:
    """What is kept of a model. It holds none of the model's parts."""

    def __init__(self) -> None:
        self.spans: torch_modules.Spans | None = None
        self.line: Literal["op", "encode"] = "op"
        self.reads_counted_on: Literal["cpu", "device"] = "cpu"
        self.site = 0
        self._lanes: dict[Role, int] = {}
        self._settings: dict[Role, dict[str, str]] = {}

    def lane(self, model: Any, role: Role) -> int:
        if role not in self._lanes:
            self._lanes[role] = _native.lane_create(model_name(model.name_or_path) or type(model).__name__, role)
        return self._lanes[role]

    def refresh(self, model: Any, role: Role) -> None:
        """A model may have been moved, or have had modules replaced, since its last request."""
        modules = torch_modules.modules_of(model)
        devices = torch_modules.devices_of(modules)
        self.line, self.reads_counted_on = ("encode", "device") if devices else ("op", "cpu")
        self.site = _native.site(self.line, type(model).__name__)
        if self.spans is None or not self.spans.is_applied():
            self.spans = torch_modules.Spans(modules[1:], computes=not devices)
        settings = {
            "engine": ENGINE,
            "build": transformers.__version__,
            "device": ",".join(devices) or "cpu",
            "threads": str(torch.get_num_threads()),
            "weight_type": str(model.dtype).removeprefix("torch."),
        }
        for name, value in settings.items() - self._settings.get(role, {}).items():
            _native.lane_set(self.lane(model, role), name, value)
        self._settings[role] = settings


class _Call(threading.local):
    """The innermost `generate` that this thread is recording."""

    model: Any = None
    role: Role = "main"
    generation: Any = None
    has_prompt = False
    after_forward: Finish | None = None


current = _Call()


def shape_of(args: tuple[Any, ...], inputs: Any) -> tuple[int, int]:
    """A pass's sequences, and the tokens of each."""
    for given in (inputs.get("decoder_input_ids"), inputs.get("input_ids"), *args[:1], inputs.get("inputs_embeds")):
        if isinstance(given, torch.Tensor) and len(shape := given.shape) > 1:
            return shape[0], shape[1]
    return 0, 0


def cache_of(inputs: Any) -> Any:
    return next((found for name in _CACHE_NAMES if (found := inputs.get(name)) is not None), None)


_CACHE_NAMES = ("cache", "past_key_values", "cache_params")


def record_generate(model: Any, state: Model, options: dict[str, Any]) -> Finish | None:
    role: Role = "draft" if getattr(options.get("generation_config"), "is_assistant", False) else "main"
    if current.model is model and current.role == role:
        return None
    state.refresh(model, role)
    lane, spans, outer = state.lane(model, role), state.spans, current.generation
    assert spans is not None
    has_prompt = outer is None or role != "draft" or outer.draft_begins()
    watch = callers.threads.watch
    with ExitStack() as stack:
        request = _native.request_begin(lane, 0) if role == "main" else 0
        stack.callback(_native.request_end, request, None)
        generation = _native.generation_begin(lane, state.line, type(model).__name__, request, has_prompt)
        stack.enter_context(patched(model, lambda: _patches(model)))
        spans.apply()
        stack.callback(spans.undo)
        stack.enter_context(torch_reads.watching_reads())
        stack.callback(setattr, torch_reads.reads, "counted_on", torch_reads.reads.counted_on)
        stack.callback(_restore, dict(vars(current)))
        stack.callback(generation.end_step)
        stack.callback(watch.rest)
        undo = stack.pop_all()

    def after_forward(_outputs: Any) -> None:
        generation.forward_ended()
        watch.leave_model(callers.SAMPLE)

    def after_forward_alone(outputs: Any) -> None:
        after_forward(outputs)
        if outputs is not None:
            generation.sequences_grow(1)

    def finish(output: Any) -> None:
        with undo:
            if output is not None:
                generation.tokens_chosen()

    watch.rest()
    current.model, current.role, current.generation, current.has_prompt = model, role, generation, has_prompt
    current.after_forward = after_forward if hasattr(model, _UPDATE) else after_forward_alone
    torch_reads.reads.counted_on = state.reads_counted_on
    return finish


def _restore(fields: dict[str, Any]) -> None:
    vars(current).clear()
    vars(current).update(fields)


def _patches(model: Any) -> Iterator[Patch]:
    hooks: dict[str, Callable[..., Finish | None]] = {"prepare_inputs_for_generation": _prepare, _UPDATE: _update}
    if getattr(model.config, "is_encoder_decoder", False):
        hooks[next((name for name in _ENCODE if hasattr(model, name)), _ENCODE[0])] = _encode

    def skips() -> bool:
        return is_compiling() or current.model is not model

    for name in (*hooks, _CRITERIA):
        if not hasattr(model, name):
            note_missing(ENGINE, name)
            continue
        method = getattr(model, name)
        yield model, name, around(ENGINE, method, hooks[name], skips) if name in hooks else _hooked(method, skips)


def _hooked(method: Function, skips: Callable[[], bool]) -> Function:
    # transformers checks a call's arguments against these methods' signatures.
    @functools.wraps(method)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        return method(*args, **kwargs) if skips() else _criteria(method, *args, **kwargs)

    return hooked


def _encode(source: Any = None, /, *_args: Any, **kwargs: Any) -> Finish:
    source, generation = kwargs.get("inputs_tensor", source), current.generation
    # Sound and images have no tokens.
    generation.encoder_begins(source.numel() if torch.is_tensor(source) and not source.is_floating_point() else 0)
    return lambda _: generation.end_step()


def _prepare(*_args: Any, **_kwargs: Any) -> Finish:
    callers.threads.watch.enter_model()
    current.generation.pass_begins()
    torch_reads.reads.waits = 0
    torch_modules.time_compiling()
    return _prepared


def _prepared(inputs: Any) -> None:
    rows, columns = shape_of((), inputs or {})
    cached = 0
    if current.has_prompt:
        current.has_prompt = False
        # A static cache has its length on the device.
        length = getattr(cache_of(inputs or {}), "get_seq_length", int)()
        cached = length if isinstance(length, int) else 0
    current.generation.forward_begins(rows, rows * columns, cached)


def _update(*_args: Any, num_new_tokens: Any = 1, **_kwargs: Any) -> None:
    is_tensor = isinstance(num_new_tokens, torch.Tensor)
    current.generation.sequences_grow(torch_reads.uncounted_list(num_new_tokens)[0] if is_tensor else num_new_tokens)


def _criteria(method: Function, /, *args: Any, **kwargs: Any) -> Any:
    criteria = method(*args, **kwargs)
    try:
        config = args[0] if args else kwargs.get("generation_config")
        current.generation.loop_begins(getattr(config, "num_beams", None) or 1)
        watched = _watched(type(criteria))(criteria)  # type: ignore[arg-type]
        watched.generation, watched.watch = current.generation, callers.threads.watch
        return watched
    except Exception as error:
        note_fault(ENGINE, error)
        return criteria


@functools.cache
def _watched(criteria_list: type) -> type:
    """The loop asks whether to stop as soon as it has chosen its tokens."""

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        is_batch = self.generation.tokens_chosen()
        self.watch.leave_model(callers.HOST)
        finished = criteria_list.__call__(self, *args, **kwargs)
        if is_batch and isinstance(finished, torch.Tensor):
            self.generation.rows_finished(torch_reads.uncounted_list(finished))
        return finished

    return type(criteria_list.__name__, (criteria_list,), {"__call__": call})


# The private names that are used. One that is missing costs detail.
_UPDATE = "_update_model_kwargs_for_generation"
_CRITERIA = "_get_stopping_criteria"
_ENCODE = ("_maybe_prepare_encoder_kwargs_for_generation", "_prepare_encoder_decoder_kwargs_for_generation")
