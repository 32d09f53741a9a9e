"""Spans around a torch model's modules, and counts of the reads that bring a tensor's values to Python."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from types import MethodType
from typing import Any, Literal

import torch

from pertoken._native import Span, count, count_register, timed_call, trace_timed_call_as
from pertoken._patches import Patch, patched

# Module.__call__ goes through this where it is set. Hooks would put every call on its slow path, which costs several
# times what a span does. Copies and pickles of a module leave it out.
CALL = "_compiled_call_impl"

_IDLE = (torch.nn.Dropout, torch.nn.Identity)
_READS = {
    "item_reads": ("item", "__bool__", "__int__", "__float__", "__index__"),
    "blob_reads": ("tolist", "numpy", "cpu"),
}

Named = tuple[Any, str, int | None]
"""A module, its name and its layer."""

is_compiling = torch.compiler.is_dynamo_compiling


class Reads(threading.local):
    counted_on: Literal["cpu", "device"] | None = None
    """Where the tensors are whose reads by this thread count."""


reads = Reads()


def device_of(tensor: Any) -> str:
    return "cpu" if tensor.is_cpu else str(tensor.device)


def modules_of(module: Any, path: str = "", layer: int | None = None, owners: tuple[Any, ...] = ()) -> list[Named]:
    """It, then those within. A name is a path with * for each place in a list, of which the first is the layer."""
    found: list[Named] = [(module, path, layer)]
    if children := module._modules:
        is_list = isinstance(module, torch.nn.ModuleList)
        prefix = path and path + "."
        owners = (*owners, module)
        for name, child in children.items():
            if child is not None and child not in owners:
                its_layer = int(name) if is_list and layer is None and name.isdecimal() else layer
                found += modules_of(child, prefix + ("*" if is_list else name), its_layer, owners)
    return found


def devices_of(modules: list[Named]) -> list[str]:
    """Those that hold any of their weights, but for the CPU."""
    weights = (weight for module, _, _ in modules for weight in module._parameters.values())
    return sorted({device_of(weight) for weight in weights if weight is not None} - {"cpu"})


def call_of(module: Any) -> Callable[..., Any]:
    return getattr(module, CALL) or module._call_impl  # type: ignore[no-any-return]


def module_spans(modules: list[Named], line: Any) -> list[Patch]:
    return [
        (module, CALL, timed_call(call_of(module), line, name, layer))
        for module, name, layer in modules
        if not isinstance(module, _IDLE)
    ]


def _untimed(self: Any, *args: Any, **kwargs: Any) -> Any:
    return self.function(*args, **kwargs)


trace_timed_call_as(_untimed)


def watching_reads() -> AbstractContextManager[None]:
    def patches() -> Iterator[Patch]:
        for kind, names in _READS.items():
            for name in names:
                yield torch.Tensor, name, _counted(getattr(torch.Tensor, name), name, kind)

    return patched(torch.Tensor, patches)


class _CountedRead:
    """Stands in for a method of Tensor. It equals that method, which subclasses look up in `__torch_function__`."""

    def __init__(self, read: Callable[..., Any], name: str, kind: str) -> None:
        functools.update_wrapper(self, read)
        self._read, self._kind, self._is_copy = read, count_register(kind), name == "cpu"
        self._wait = Span("sync", f"Tensor.{name}")

    def __get__(self, tensor: Any, _owner: Any = None) -> Any:
        return self if tensor is None else MethodType(self, tensor)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._read

    def __hash__(self) -> int:
        return hash(self._read)

    def __call__(self, tensor: Any, *args: Any, **kwargs: Any) -> Any:
        if is_compiling() or reads.counted_on is None:
            return self._read(tensor, *args, **kwargs)
        # `__torch_function__` is handed this object, and calls it again.
        counted_on, reads.counted_on = reads.counted_on, None
        try:
            if device_of(tensor) != "cpu":
                count(self._kind, 1)
                with self._wait:
                    return self._read(tensor, *args, **kwargs)
            if counted_on == "cpu" and not self._is_copy:
                count(self._kind, 1)
            return self._read(tensor, *args, **kwargs)
        finally:
            reads.counted_on = counted_on


_counted = functools.lru_cache(maxsize=32)(_CountedRead)


def uncounted_list(tensor: Any) -> list[Any]:
    """For pertoken's own reads."""
    counted_on, reads.counted_on = reads.counted_on, None
    try:
        return list(tensor.reshape(-1).tolist())
    finally:
        reads.counted_on = counted_on
