"""Which of the program's imports makes pertoken follow which engine. Until one comes, nothing else is loaded."""

import sys

from .imports import when_imported

FOLLOWERS = {
    "transformers.modeling_utils": ("transformers_models", "follow_every_model"),
    "mlx.core": ("callers", "name_callers_of_evals"),
    "mlx_lm.utils": ("mlx_models", "follow_loading"),
    "mlx_lm.generate": ("mlx_generation", "follow"),
}


def attach(vllm_plugin_folder: str) -> None:
    for name in FOLLOWERS:
        when_imported(name, _follow)
    when_imported("vllm", lambda _module: sys.path.append(vllm_plugin_folder))


def _follow(module: object) -> None:
    import importlib

    name = vars(module)["__name__"]
    follower, function = FOLLOWERS[name]
    try:
        getattr(importlib.import_module(f".{follower}", __package__), function)(module)
    except Exception as error:
        _note(f"pertoken could not follow {name.partition('.')[0]} ({type(error).__name__}), which ran as usual.")


def _note(text: str) -> None:
    """Without the extension module, which may be what failed. The probes have loaded the library."""
    import contextlib

    with contextlib.suppress(Exception):
        import ctypes

        ctypes.CDLL(None).pertoken_detail_note(text.encode())
