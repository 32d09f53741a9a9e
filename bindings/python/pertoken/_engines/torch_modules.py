"""Spans around a torch model's modules, and around torch's compiler."""

import sys
import threading
import weakref
from typing import Any

import torch

from .. import _native
from .hooks import note_missing

Named = tuple[Any, str, int]
"""A module, its name, and its layer or -1."""

is_compiling = torch.compiler.is_compiling

_IDLE = (torch.nn.Dropout, torch.nn.Identity)
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_COMPILING = _native.site("encode", "torch.compile")


def device_of(tensor: Any) -> str:
    return "cpu" if tensor.is_cpu else str(tensor.device)


def modules_of(model: Any) -> list[Named]:
    """It, then those within. A name is a path with * for each place in a list, of which the first is the layer."""
    found: list[Named] = [(model, "", -1)]
    seen = {id(model)}
    for module, path, layer in found:
        if children := module._modules:
            is_list, prefix = isinstance(module, torch.nn.ModuleList), path and path + "."
            for name, child in children.items():
                if child is not None and id(child) not in seen:
                    seen.add(id(child))
                    its_layer = int(name) if is_list and layer < 0 and name.isdecimal() else layer
                    found.append((child, prefix + ("*" if is_list else name), its_layer))
    return found


def devices_of(modules: list[Named]) -> list[str]:
    """Those that hold any of their weights, but for the CPU."""
    weights = (weight for module, _, _ in modules for weight in module._parameters.values())
    return sorted({device_of(weight) for weight in weights if weight is not None} - {"cpu"})


def _is_called_specially(module: Any) -> bool:
    own = vars(module)
    return type(module).__call__ is not torch.nn.Module.__call__ or "forward" in own or any(map(own.get, _HOOKS))


class Spans:
    """Those of one model. torch's compiler must never meet them, or it would compile again, or fail.

    It passes them by, except on a module that it was given, and on one with hooks or a call of its own. The second
    kind have spans only until something is compiled.
    """

    def __init__(self, modules: list[Named], computes: bool) -> None:
        """On a device, a module only launches work and returns, and so does not compute."""
        self._unseen, self._seen = _native.module_spans(), _native.module_spans()
        if missing := [name for name in ("_compiled_call_impl", "_call_impl") if not hasattr(torch.nn.Module, name)]:
            note_missing("torch", missing[0])
            return
        compiler = sys.modules.get("torch._dynamo.convert_frame")
        has_compiled = compiler is not None and getattr(compiler, "FRAME_COUNTER", 1) != 0
        given = {id(module._modules.get("_orig_mod")) for module, _, _ in modules} if compiler is not None else set()
        has_global_hooks = getattr(torch.nn.modules.module, "_has_any_global_hook", lambda: True)()
        for module, name, layer in modules:
            is_seen = has_global_hooks or _is_called_specially(module)
            if not isinstance(module, _IDLE) and id(module) not in given and not (is_seen and has_compiled):
                weight = module._parameters.get("weight")
                has_weight = weight is not None and weight.ndim > 1
                (self._seen if is_seen else self._unseen).add(module, computes, name, layer, has_weight)
        _all_spans.add(self)

    def apply(self) -> None:
        self._unseen.apply()
        self._seen.apply()

    def undo(self) -> None:
        self._unseen.undo()
        self._seen.undo()

    def is_applied(self) -> bool:
        return self._unseen.is_applied()

    def hide_from_compiler(self) -> None:
        self._seen.clear()


_all_spans: weakref.WeakSet[Spans] = weakref.WeakSet()


class _Compiler(threading.local):
    started = 0


_compiler = _Compiler()


def _compiling_began(*_reason: object) -> None:
    _compiler.started = _native.now()
    for spans in list(_all_spans):
        spans.hide_from_compiler()


def _compiling_ended(*_reason: object) -> None:
    if _compiler.started:
        _native.span_since(_COMPILING, _compiler.started, 0)


def time_compiling() -> None:
    """Call it before each pass: the compiler is loaded late, and forgets its callbacks when it is reset."""
    handler: Any = getattr(sys.modules.get("torch._dynamo.callback"), "callback_handler", None)
    if _compiling_began not in getattr(handler, "start_callbacks", (_compiling_began,)):
        handler.register_start_callback(_compiling_began)
        handler.register_end_callback(_compiling_ended)
