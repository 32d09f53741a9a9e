"""`./dev setup`: installs ahead of time what the other verbs would install on first use."""

from collections.abc import Callable, Sequence
from functools import partial

from devkit import apt, bindings, engines, macos, models, nvidia, python, trace_tools, venvs
from devkit.shell import Unavailable, say

# What end-to-end tests profile. Where one cannot be had, the tests that need it are skipped.
SUBJECTS: list[Callable[[], object]] = [
    *(partial(engines.llama, build) for build in engines.LLAMA_BUILDS),
    engines.prebuilt_llama_cpp_python,
    macos.zig,
    nvidia.headers,
    *(partial(nvidia.cupti, release) for release in nvidia.CUPTI_WHEELS),
    trace_tools.onnx_runtime,
    trace_tools.perfetto_engine,
    lambda: (engines.whisper(), models.whisper_tiny()),
]


def subjects(wanted: Sequence[Callable[[], object]] = SUBJECTS) -> None:
    for fetch in wanted:
        try:
            fetch()
        except Unavailable as reason:
            say(f"Some tests will be skipped: {reason}")


def everything() -> None:
    apt.install("build", "test", "lint", "bench")
    for group in ("demo", "test", "lint"):
        venvs.python(group)
    bindings.rust_env()
    bindings.elixir_env()
    subjects([*SUBJECTS, python.model])
