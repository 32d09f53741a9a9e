"""`./dev test`: the stages, and the choice among them."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from devkit import ahead, apt, bindings, cmake, fuzz, macos, packages, prepare, python, sanitized, venvs
from devkit.shell import DevError, run, say


@dataclass(frozen=True)
class Stage:
    summary: str
    run: Callable[[Sequence[str]], None]
    is_main: bool = False
    is_opt_in: bool = False


def ctest(preset: str, arguments: Sequence[str]) -> None:
    cmake.build(preset)
    cmake.ctest(preset, arguments)


def pytest(marks: str, arguments: Sequence[str]) -> None:
    interpreter = venvs.python("test")
    env = {"PERTOKEN_BUILD_DIR": str(cmake.build("dev")), **cmake.CCACHE_ENV}
    # A filtered run chooses among all the tests, and leaves it to the fixtures to install only what those need.
    if not arguments:
        prepare.subjects(prepare.EXTRA_SUBJECTS if marks == "extra" else prepare.MAIN_SUBJECTS)
    run([interpreter, "-m", "pytest", *(arguments or ["-m", marks])], env)


STAGES = {
    "unit": Stage("C++ tests (ctest)", partial(ctest, "dev"), is_main=True),
    "e2e": Stage("the command on llama.cpp and Ollama (pytest)", partial(pytest, "not extra"), is_main=True),
    "extra": Stage("older engines, devices, the web page, stress and limits (pytest)", partial(pytest, "extra")),
    "python": Stage("the Python package, with torch and transformers (pytest)", python.test),
    "engines": Stage("unmodified programs on current transformers and MLX (pytest)", python.test_engines),
    "vllm": Stage("vLLM on the CPU, only if named: it takes 6 GB (pytest)", python.test_vllm, is_opt_in=True),
    "rust": Stage("the Rust crate (cargo test)", bindings.test_rust),
    "elixir": Stage("the Elixir project (mix test)", bindings.test_elixir),
    "packages": Stage("each package, installed outside the checkout (pytest)", packages.test),
    "asan": Stage("built by Clang, under AddressSanitizer and UBSan (ctest, then pytest)", sanitized.test),
    "fuzz": Stage("the readers of recordings, segments and traces (libFuzzer)", fuzz.main),
    "tsan": Stage("threaded C++ tests under ThreadSanitizer (ctest)", partial(ctest, "tsan")),
    "macos": Stage("everything links for macOS, and its hooks fit real binaries (pytest)", macos.check),
    "aarch64": Stage("the runtime's and the segment's tests for Arm, under qemu (ctest)", partial(ctest, "aarch64")),
}


MAIN = [name for name, stage in STAGES.items() if stage.is_main]
USUAL = [name for name, stage in STAGES.items() if not stage.is_opt_in]
GROUPS = {"all": USUAL, "rest": [name for name in USUAL if name not in MAIN]}


def choose(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Splits a command line into stage names and the arguments for their test runner."""
    given = list(takewhile(lambda word: word in STAGES or word in GROUPS, words))
    arguments = list(words[len(given) :])
    if arguments and not given:
        raise DevError(
            f"'{arguments[0]}' is not a stage ({', '.join([*STAGES, *GROUPS])}). "
            "Filters follow a stage: ./dev test unit -R Ledger, or ./dev test e2e -k server"
        )
    return [name for word in given for name in GROUPS.get(word, [word])] or MAIN, arguments


def main(words: Sequence[str]) -> None:
    names, arguments = choose(words)
    only_main = set(names) <= set(MAIN)
    apt.install("build", "test", *([] if only_main else ["test-all", "lint"]))
    with nullcontext() if arguments else ahead.working(later_stages="asan" in names):
        for name in names:
            started = time.monotonic()
            STAGES[name].run(arguments)
            say(f"Stage {name} passed in {time.monotonic() - started:.0f} s")
