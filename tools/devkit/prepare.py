"""`./dev setup`: installs ahead of time what the other verbs would install on first use."""

from collections.abc import Callable
from functools import partial

from devkit import apt, bindings, engines, llama_source, macos, models, nvidia, python, trace_tools, venvs
from devkit.shell import Unavailable, excuse, say

Subjects = list[Callable[[], object]]

# What end-to-end tests profile. Where one cannot be had, the tests that need it are skipped, except in CI.
MAIN_DOWNLOADS: Subjects = [
    partial(venvs.python, "test"),
    partial(llama_source.unpacked, llama_source.RELEASE),
    partial(engines.llama, engines.OLD_BUILDS[0]),
    engines.ollama,
    models.smollm,
]
MAIN_SUBJECTS: Subjects = [
    *MAIN_DOWNLOADS,
    engines.llama,
    *(partial(engines.llama_variant, variant) for variant in (llama_source.SYMBOLIC, llama_source.AS_OLLAMA)),
]
EXTRA_SUBJECTS: Subjects = [
    *(partial(engines.llama, build) for build in engines.OLD_BUILDS),
    engines.prebuilt_llama_cpp_python,
    macos.system_root,
    macos.real_binaries,
    nvidia.headers,
    *(partial(nvidia.cupti, release) for release in nvidia.CUPTI_WHEELS),
    trace_tools.onnx_runtime,
    trace_tools.perfetto_engine,
    lambda: (engines.whisper(), models.whisper_tiny()),
]


def subjects(wanted: Subjects) -> None:
    for fetch in wanted:
        try:
            fetch()
        except Unavailable as reason:
            say(f"Some tests will be skipped: {excuse(reason)}")


def everything() -> None:
    apt.install("build", "test", "test-all", "lint", "bench")
    for group in ("demo", "test", "lint"):
        venvs.python(group)
    bindings.rust_env()
    bindings.elixir_env()
    subjects([*MAIN_SUBJECTS, *EXTRA_SUBJECTS, *python.SUBJECTS])
