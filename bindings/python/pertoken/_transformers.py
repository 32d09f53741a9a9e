"""Following `generate` of Hugging Face's transformers. Between recorded calls, a model carries nothing of ours."""

import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationMixin

from pertoken import _native, _torch
from pertoken._native import Generation
from pertoken._patches import Patch, patched
from pertoken._steps import Lane, Request, Role

Method = Callable[..., Any]
Args = tuple[Any, ...]
Kwargs = dict[str, Any]


class _Lanes:
    """Those of one model, made when they are first used."""

    def __init__(self) -> None:
        self._lanes: dict[Role, tuple[Lane, dict[str, object]]] = {}

    def get(self, model: Any, role: Role, devices: list[str]) -> Lane:
        if role not in self._lanes:
            # Only the last part, as the rest may be a private path.
            self._lanes[role] = Lane(Path(model.name_or_path).name or type(model).__name__, role=role), {}
        lane, known = self._lanes[role]
        settings = {
            "device": ",".join(devices) or "cpu",
            "threads": torch.get_num_threads(),
            "weight_type": str(model.dtype).removeprefix("torch."),
        }
        for name, value in settings.items() - known.items():
            lane.set(name, value)
        known.update(settings)
        return lane


class _Call(threading.local):
    """The innermost `generate` that this thread is recording."""

    model: Any = None
    role: Role = "main"
    generation: Generation | None = None


_call = _Call()
_models: weakref.WeakKeyDictionary[Any, _Lanes] = weakref.WeakKeyDictionary()
_wrappers: weakref.WeakSet[Method] = weakref.WeakSet()


def instrument(given: object) -> None:
    modules = given.modules() if isinstance(given, torch.nn.Module) else ()
    model = next((module for module in modules if isinstance(module, GenerationMixin)), None)
    if model is None:
        raise TypeError(f"expected a transformers model that can generate, not {type(given).__name__}")
    if missing := [name for name in (*_HOOKS, _torch.CALL) if not hasattr(model, name)]:
        raise TypeError(f"these versions of torch and transformers are not supported: the model has no {missing[0]}")
    _models.setdefault(model, _Lanes())
    # On the class, so that the model is copied, pickled and freed as before. Other instances pass straight through.
    if type(model).generate not in _wrappers:
        type(model).generate = _recorded(type(model).generate)
    if (own := vars(model).get("generate")) is not None and own not in _wrappers:
        model.generate = functools.wraps(own)(functools.partial(_record_own, model, own))
        _wrappers.add(model.generate)


def _record_own(model: Any, generate: Method, /, *args: Any, **kwargs: Any) -> Any:
    """In a partial, and not a closure, so that a copy of the model calls its own."""
    return _record(model, generate, args, kwargs)


def _recorded(generate: Method) -> Method:
    @functools.wraps(generate)
    def recorded(self: Any, *args: Any, **kwargs: Any) -> Any:
        return _record(self, functools.partial(generate, self), args, kwargs)

    _wrappers.add(recorded)
    return recorded


def _record(model: Any, generate: Method, args: Args, kwargs: Kwargs) -> Any:
    if _torch.is_compiling() or not _native.enabled() or model not in _models:
        return generate(*args, **kwargs)
    role: Role = "draft" if getattr(kwargs.get("generation_config"), "is_assistant", False) else "main"
    if _call.model is model and _call.role == role:
        return generate(*args, **kwargs)
    if isinstance(assistant := kwargs.get("assistant_model"), GenerationMixin):
        instrument(assistant)

    modules = _torch.modules_of(model)
    devices = _torch.devices_of(modules)
    lane = _models[model].get(model, role, devices)
    # On a device, a module only launches work and returns.
    line: Any = "encode" if devices else "op"
    outer = _call.generation
    has_prompt = outer is None or role != "draft" or outer.draft_begins()
    with ExitStack() as stack:
        request = stack.enter_context(Request(lane=lane))._id if role == "main" else 0
        generation = Generation(lane._id, line, type(model).__name__, request, has_prompt)
        stack.enter_context(patched(model, lambda: _patches(model, modules, line)))
        stack.enter_context(_torch.watching_reads())
        stack.callback(_follow, _call.model, _call.role, outer, _torch.reads.counted_on)
        stack.callback(generation.end_step)
        _follow(model, role, generation, "device" if devices else "cpu")
        output = generate(*args, **kwargs)
        generation.tokens_chosen()
        return output


def _follow(model: Any, role: Role, generation: Generation | None, counted_on: Any) -> None:
    _call.model, _call.role, _call.generation, _torch.reads.counted_on = model, role, generation, counted_on


def _patches(model: Any, modules: list[_torch.Named], line: str) -> Iterator[Patch]:
    yield from _torch.module_spans(modules[1:], line)
    yield model, _torch.CALL, _hooked(model, _torch.call_of(model), _forward)
    for name, hook in _HOOKS.items():
        yield model, name, _hooked(model, getattr(model, name), hook)


def _hooked(model: Any, method: Method, hook: Method) -> Method:
    # transformers checks a call's arguments against these methods' signatures.
    @functools.wraps(method)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        if _torch.is_compiling() or _call.model is not model:
            return method(*args, **kwargs)
        return hook(_call.generation, method, args, kwargs)

    return hooked


def _forward(generation: Generation, method: Method, args: Args, kwargs: Kwargs) -> Any:
    outputs = method(*args, **kwargs)
    generation.forward_ended()
    return outputs


def _encode(generation: Generation, method: Method, args: Args, kwargs: Kwargs) -> Any:
    source: Any = args[0] if args else kwargs.get("inputs_tensor")
    # Sound and images have no tokens.
    has_tokens = isinstance(source, torch.Tensor) and not source.is_floating_point()
    generation.encoder_begins(source.numel() if has_tokens else 0)
    try:
        return method(*args, **kwargs)
    finally:
        generation.end_step()


def _prepare(generation: Generation, method: Method, args: Args, kwargs: Kwargs) -> Any:
    generation.pass_begins()
    inputs = method(*args, **kwargs)
    rows = columns = 0
    for name in ("decoder_input_ids", "input_ids", "inputs_embeds"):
        given = inputs.get(name)
        if isinstance(given, torch.Tensor) and len(shape := given.shape) > 1:
            rows, columns = shape[0], shape[1]
            break
    generation.forward_begins(rows, rows * columns)
    return inputs


def _update(generation: Generation, method: Method, args: Args, kwargs: Kwargs) -> Any:
    tokens = kwargs.get("num_new_tokens", 1)
    generation.sequences_grow(_torch.uncounted_list(tokens)[0] if isinstance(tokens, torch.Tensor) else tokens)
    return method(*args, **kwargs)


def _criteria(generation: Generation, method: Method, args: Args, kwargs: Kwargs) -> Any:
    config = args[0] if args else kwargs.get("generation_config")
    generation.loop_begins(getattr(config, "num_beams", None) or 1)
    criteria = method(*args, **kwargs)
    watched = _watched(type(criteria))(criteria)  # type: ignore[arg-type]
    watched.generation = generation
    return watched


@functools.cache
def _watched(criteria_list: type) -> type:
    """The loop asks whether to stop as soon as it has chosen its tokens."""

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        is_batch = self.generation.tokens_chosen()
        finished = criteria_list.__call__(self, *args, **kwargs)
        if is_batch:
            self.generation.rows_finished(_torch.uncounted_list(finished))
        return finished

    return type(criteria_list.__name__, (criteria_list,), {"__call__": call})


_HOOKS: dict[str, Method] = {
    "_prepare_encoder_decoder_kwargs_for_generation": _encode,
    "prepare_inputs_for_generation": _prepare,
    "_update_model_kwargs_for_generation": _update,
    "_get_stopping_criteria": _criteria,
}
