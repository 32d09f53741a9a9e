"""Running a function as soon as the program has imported a module. Every Python under the probe loads this."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Finder:
    """Finds nothing itself. It leaves each module its own spec and loader."""

    def __init__(self) -> None:
        self.waiting: dict[str, Callable[[Any], None]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.waiting:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is not None and hasattr(spec.loader, "exec_module") and hasattr(spec.loader, "__dict__"):
            self._watch(spec.loader)
        return spec

    def _watch(self, loader: Any) -> None:
        if "exec_module" in vars(loader):
            return

        def exec_module(module: Any) -> None:
            vars(loader).pop("exec_module", None)
            loader.exec_module(module)
            if (action := self.waiting.pop(module.__name__, None)) is not None:
                action(module)

        loader.exec_module = exec_module


_finder = _Finder()


def when_imported(name: str, action: Callable[[Any], None]) -> None:
    """`action` gets the module, before its importer does. It must not raise."""
    if name in sys.modules:
        action(sys.modules[name])
        return
    _finder.waiting[name] = action
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
