"""Which models of Hugging Face's transformers are followed, and their calls outside `generate`.

The hooks are on a model's class, so that the model is copied, pickled and freed as before. They look the same to
torch's compiler whether pertoken is on or off.
"""

import functools
import threading
import weakref
from contextlib import ExitStack
from typing import Any

import torch
import transformers

from .. import _native
from . import callers, torch_reads
from .hooks import Finish, Function, around, check_version, hook
from .imports import when_imported
from .loops import loop
from .torch_modules import is_compiling, time_compiling
from .transformers_generate import ENGINE, Model, cache_of, current, record_generate, shape_of

_models: weakref.WeakKeyDictionary[Any, Model] = weakref.WeakKeyDictionary()
_wrappers: weakref.WeakSet[Function] = weakref.WeakSet()


class _Thread(threading.local):
    is_in_pass = False

    def __init__(self) -> None:
        self.reads = ExitStack()
        """Holds the watch on reads for as long as a loop may go on."""


_thread = _Thread()


def follow_every_model(modeling_utils: Any) -> None:
    def when_made(model: Any, /, *_args: Any, **_kwargs: Any) -> Finish | None:
        return (lambda _: follow(model)) if isinstance(model, transformers.GenerationMixin) else None

    hook(ENGINE, modeling_utils.PreTrainedModel, "__init__", when_made)
    _State.follows_all = True


class _State:
    follows_all = False
    has_begun = False


def generating_model_in(given: object) -> Any:
    modules = given.modules() if isinstance(given, torch.nn.Module) else ()
    model = next((module for module in modules if isinstance(module, transformers.GenerationMixin)), None)
    if model is None:
        raise TypeError(f"expected a transformers model that can generate, not {type(given).__name__}")
    return model


def follow(model: Any) -> None:
    if not _State.has_begun:
        _State.has_begun = True
        when_imported("torch._dynamo.eval_frame", _follow_compiled_models)
    _models.setdefault(model, Model())
    kind = type(model)
    if kind.generate not in _wrappers:
        kind.generate = _recorded(kind.generate)
    if kind.__call__ not in _wrappers:
        kind.__call__ = _passing(kind.__call__)
    if (own := vars(model).get("generate")) is not None and own not in _wrappers:
        model.generate = functools.wraps(own)(functools.partial(_record_own, model, own))
        _wrappers.add(model.generate)


def finish_loop() -> None:
    loop.finish()
    _thread.reads.close()


def _state_of(model: Any) -> Model | None:
    # A copy of a model was never made by its __init__.
    return _models.setdefault(model, Model()) if _State.follows_all else _models.get(model)


def _record_own(model: Any, generate: Function, /, *args: Any, **kwargs: Any) -> Any:
    """In a partial, and not a closure, so that a copy of the model calls its own."""
    return _record(model, generate, args, kwargs)


def _recorded(generate: Function) -> Function:
    @functools.wraps(generate)
    def recorded(self: Any, *args: Any, **kwargs: Any) -> Any:
        return _record(self, functools.partial(generate, self), args, kwargs)

    _wrappers.add(recorded)
    return recorded


def _record(model: Any, generate: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if is_compiling():
        return generate(*args, **kwargs)

    def begin(*_args: Any, **_kwargs: Any) -> Finish | None:
        # Without this method it does not run the usual loop, and its passes are followed one by one.
        if (state := _state_of(model)) is None or not hasattr(model, "prepare_inputs_for_generation"):
            return None
        finish_loop()
        _begin_request()
        if isinstance(assistant := kwargs.get("assistant_model"), transformers.GenerationMixin):
            follow(assistant)
        return record_generate(model, state, kwargs)

    return around(ENGINE, generate, begin)(*args, **kwargs)


def _begin_request() -> None:
    check_version(ENGINE, transformers.__version__, (5, 17), (5, 27))
    callers.time_collections()


def _passing(call: Function) -> Function:
    passing = around(ENGINE, call, _pass_begins, is_compiling)
    _wrappers.add(passing)
    return passing


def _follow_compiled_models(eval_frame: Any) -> None:
    """What torch.compile makes of a model never runs the hook on the model's own class."""
    time_compiling()
    if (kind := getattr(eval_frame, "OptimizedModule", None)) is not None:
        kind.__call__ = _passing(kind.__call__)


def _pass_begins(called: Any, /, *args: Any, **kwargs: Any) -> Finish | None:
    if current.model is not None:
        return current.after_forward if current.model is called else None
    model = called._modules.get("_orig_mod", called)
    if _thread.is_in_pass or not isinstance(model, transformers.GenerationMixin) or model.training:
        return None
    state, (rows, columns) = _state_of(model), shape_of(args, kwargs)
    # Packed sequences, as in continuous batching, do not show which of their tokens are whose.
    if state is None or rows == 0 or "cu_seq_lens_q" in kwargs or torch.jit.is_tracing() or not loop.may_begin():
        return None
    cache = cache_of(kwargs)
    if state.spans is None or (columns > 1 and cache is not None) or loop.step == 0:
        _begin_request()
        state.refresh(model, "main")
    if loop.step == 0:
        _thread.reads.enter_context(torch_reads.watching_reads())
        _thread.reads.callback(setattr, torch_reads.reads, "counted_on", None)
    torch_reads.reads.counted_on, torch_reads.reads.waits = state.reads_counted_on, 0
    time_compiling()
    spans, site = state.spans, state.site
    assert spans is not None
    loop.pass_begins(state.lane(model, "main"), rows, columns, cache)
    started = _native.now()
    spans.apply()
    _thread.is_in_pass = True

    def finish(_outputs: Any) -> None:
        _thread.is_in_pass = False
        spans.undo()
        _native.span_since(site, started, 0)
        loop.pass_ended()

    return finish
