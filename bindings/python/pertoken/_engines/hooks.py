"""Putting code around an engine's functions, so that a fault in it costs detail and never reaches the program."""

import functools
import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from .. import _native

Function = Callable[..., Any]
Finish = Callable[[Any], object]
"""Gets the function's result, or None if it raised."""

PREFILL, DECODE, MIXED, OTHER = map(_native.phase, ("prefill", "decode", "mixed", "other"))


def note_fault(engine: str, error: Exception) -> None:
    # Not its message, which may hold the user's text.
    _native.note(
        f"Something in {engine} was not as pertoken expects ({type(error).__name__}). The program ran as usual, but "
        "steps or tokens may be missing. A newer pertoken may know this version."
    )


def check_version(engine: str, version: str, first: tuple[int, int], last: tuple[int, int]) -> None:
    if not first <= tuple(map(int, re.findall(r"\d+", version)[:2])) <= last:
        known = " to ".join(dict.fromkeys(f"{major}.{minor}" for major, minor in (first, last)))
        _native.note(f"pertoken knows {engine} {known}, and this is {version}. Check its tokens against the program's.")


def around(
    engine: str, function: Function, begin: Callable[..., Finish | None], skips: Callable[[], bool] = bool
) -> Function:
    """`begin` gets each call's arguments while pertoken is on, and returns what is to be done after it, if anything."""

    @functools.wraps(function)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        if skips():
            return function(*args, **kwargs)
        finish = result = None
        try:
            finish = begin(*args, **kwargs) if _native.enabled() else None
        except Exception as error:
            note_fault(engine, error)
        try:
            result = function(*args, **kwargs)
            return result
        finally:
            try:
                if finish is not None:
                    finish(result)
            except Exception as error:
                note_fault(engine, error)

    return hooked


def hook(engine: str, owner: object, name: str, begin: Callable[..., Finish | None]) -> None:
    if hasattr(owner, name):
        setattr(owner, name, around(engine, getattr(owner, name), begin))
    else:
        note_missing(engine, name)


def note_missing(engine: str, name: str) -> None:
    _native.note(f"This version of {engine} has no {name}, so the report has less detail.")


def model_name(path: object) -> str:
    """Only the last part, as the rest may be a private folder. Hugging Face's cache has the name two parts up."""
    parts = PurePath(str(path)).parts
    return parts[-3].rpartition("--")[2] if parts[-2:-1] == ("snapshots",) and len(parts) > 2 else "".join(parts[-1:])
