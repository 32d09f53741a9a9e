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


def ctest(preset: str, arguments: Sequence[str]) -> None:
    cmake.build(preset)
    cmake.ctest(preset, arguments)


def pytest(arguments: Sequence[str]) -> None:
    interpreter = venvs.python("test")
    directory = cmake.build("dev")
    # A filtered run leaves it to the fixtures to install only what the chosen tests need.
    if not arguments:
        prepare.subjects()
    run([interpreter, "-m", "pytest", *arguments], {"PERTOKEN_BUILD_DIR": str(directory), **cmake.CCACHE_ENV})


STAGES = {
    "unit": Stage("C++ tests (ctest)", partial(ctest, "dev")),
    "e2e": Stage("the command on real engines, and these tools (pytest)", pytest),
    "python": Stage("the Python package, with torch and transformers (pytest)", python.test),
    "rust": Stage("the Rust crate (cargo test)", bindings.test_rust),
    "elixir": Stage("the Elixir project (mix test)", bindings.test_elixir),
    "packages": Stage("each package, installed outside the checkout (pytest)", packages.test),
    "asan": Stage("built by Clang, under AddressSanitizer and UBSan (ctest, then pytest)", sanitized.test),
    "fuzz": Stage("the readers of recordings, segments and traces (libFuzzer)", fuzz.main),
    "tsan": Stage("threaded C++ tests under ThreadSanitizer (ctest)", partial(ctest, "tsan")),
    "macos": Stage("the library, the Metal back end and the command compile for macOS (zig)", macos.check),
    "aarch64": Stage("the runtime's and the segment's tests for Arm, under qemu (ctest)", partial(ctest, "aarch64")),
}


def choose(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Splits a command line into stage names and the arguments for their test runner."""
    names = list(takewhile(STAGES.__contains__, words))
    arguments = list(words[len(names) :])
    if arguments and not names:
        raise DevError(
            f"'{arguments[0]}' is not a stage ({', '.join(STAGES)}). "
            "Filters follow a stage: ./dev test unit -R Ledger, or ./dev test e2e -k server"
        )
    return names or list(STAGES), arguments


def main(words: Sequence[str]) -> None:
    names, arguments = choose(words)
    apt.install("build", "test", "lint")
    with nullcontext() if words else ahead.working():
        for name in names:
            started = time.monotonic()
            STAGES[name].run(arguments)
            say(f"Stage {name} passed in {time.monotonic() - started:.0f} s")
