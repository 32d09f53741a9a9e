"""Running a function of any kind inside a context manager."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

from pertoken import _native

Function = TypeVar("Function", bound=Callable[..., Any])
Manager = Callable[[], AbstractContextManager[object]]


def yields(function: object) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def in_span(function: Function, line: Any, name: str | None, layer: int | None, moved: int, flops: int) -> Function:
    named = getattr(function, "__qualname__", type(function).__qualname__) if name is None else name
    span = _native.Span(line, named, layer=layer, bytes=moved, flops=flops)
    return within(function, lambda: span)


def within(function: Function, manager: Manager) -> Function:
    """A coroutine is inside from its start to its result. A generator is inside only while it makes an item."""
    if isinstance(function, staticmethod | classmethod):
        return cast(Function, type(function)(within(function.__func__, manager)))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"only a function can be decorated, not {function!r}")

    def call(*args: Any, **kwargs: Any) -> Any:
        with manager():
            return function(*args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        with manager():
            return await function(*args, **kwargs)

    def resume(method: Callable[[Any], Any], value: Any) -> Any:
        with manager():
            return method(value)

    def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner = function(*args, **kwargs)
        method, value = inner.send, None
        while True:
            try:
                # In a list, so that this frame does not keep an item, which may be a large tensor, past its use.
                items = [resume(method, value)]
            except StopIteration as stop:
                return stop.value
            try:
                method, value = inner.send, (yield items.pop())
            except BaseException as error:
                method, value = inner.throw, error

    async def generate_async(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        method, value = inner.asend, None
        while True:
            try:
                with manager():
                    items = [await method(value)]
            except StopAsyncIteration:
                return
            try:
                method, value = inner.asend, (yield items.pop())
            except GeneratorExit:
                await inner.aclose()
                raise
            except BaseException as error:
                method, value = inner.athrow, error

    wrapper: Callable[..., Any] = call
    if inspect.isasyncgenfunction(function):
        wrapper = generate_async
    elif inspect.isgeneratorfunction(function):
        wrapper = generate
    elif inspect.iscoroutinefunction(function):
        wrapper = call_async
    return cast(Function, functools.wraps(function)(wrapper))
