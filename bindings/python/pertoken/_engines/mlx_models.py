"""The models of mlx-lm: their lanes, and their calls. MLX's own probe times what those calls go on to compute."""

import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any, Literal

import mlx.core as mx

from .. import _native
from . import callers
from .hooks import Finish, check_version, hook, model_name
from .loops import loop

ENGINE = "mlx-lm"

Role = Literal["main", "draft"]

BUILDING = _native.site("encode", "build graph")

# By id, as a model is a dict and cannot be a key.
_names: dict[int, str] = {}
_lanes: dict[int, dict[Role, int]] = {}
_hooked: weakref.WeakSet[type] = weakref.WeakSet()


class _Thread(threading.local):
    on_pass: Callable[[Any, int, int], Finish | None] | None = None
    """Set while one of mlx-lm's own loops is running. It gets the model, the sequences and the tokens of each."""
    is_in_pass = False


thread = _Thread()


def follow_loading(utils: Any) -> None:
    def loading(model_path: Any, *_args: Any, **_kwargs: Any) -> Finish:
        # `python -m mlx_lm.generate` runs a second copy of that module.
        main = sys.modules["__main__"]
        if getattr(getattr(main, "__spec__", None), "name", "") == "mlx_lm.generate":
            from . import mlx_generation

            mlx_generation.follow(main)
        return lambda result: follow_model(result[0], model_name(model_path)) if result else None

    hook(ENGINE, utils, "load_model", loading)


def follow_model(model: Any, name: str = "") -> None:
    if id(model) not in _lanes:
        _names[id(model)], _lanes[id(model)] = name or str(getattr(model, "model_type", "")), {}
        weakref.finalize(model, _forget, id(model)).atexit = False
    if type(model) not in _hooked:
        _hooked.add(type(model))
        hook(ENGINE, type(model), "__call__", _pass_begins)


def _forget(key: int) -> None:
    del _names[key], _lanes[key]


def lane_of(model: Any, role: Role = "main") -> int:
    follow_model(model)
    lanes = _lanes[id(model)]
    if role not in lanes:
        version = sys.modules["mlx_lm"].__version__
        check_version(ENGINE, version, (0, 32), (0, 32))
        callers.time_collections()
        lanes[role] = _native.lane_create(_names[id(model)], role)
        device = "cpu" if mx.default_device().type == mx.cpu else "gpu"
        for name, value in {"engine": "mlx", "build": f"{mx.__version__}, mlx-lm {version}", "device": device}.items():
            _native.lane_set(lanes[role], name, value)
    return lanes[role]


def _pass_begins(model: Any, /, *args: Any, **kwargs: Any) -> Finish | None:
    if thread.is_in_pass or id(model) not in _lanes or model.training:
        return None
    inputs = kwargs.get("input_embeddings")
    inputs = inputs if inputs is not None else args[0] if args else kwargs.get("inputs")
    if not isinstance(inputs, mx.array) or inputs.ndim < 2:
        return None
    rows, columns = inputs.shape[:2]
    if thread.on_pass is not None:
        ended = thread.on_pass(model, rows, columns)
    elif loop.may_begin():
        loop.pass_begins(lane_of(model), rows, columns, args[1] if len(args) > 1 else kwargs.get("cache"))
        ended = _end_pass_of_loop
    else:
        return None
    started = _native.now()
    thread.is_in_pass = True

    def finish(result: Any) -> None:
        thread.is_in_pass = False
        _native.span_since(BUILDING, started, 0)
        if ended is not None:
            ended(result)

    return finish


def _end_pass_of_loop(_result: Any) -> None:
    loop.pass_ended()
