"""The stage that runs the tests under AddressSanitizer and UBSan."""

import platform
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from devkit import cmake, venvs
from devkit.paths import ROOT, build_dir
from devkit.shell import run

# AddressSanitizer cannot start under the memory caps of input_limits. The rest spend their time in other programs.
LEFT_OUT = {"input_limits", "docs", "html", "library", "released_library", "rust_and_elixir", "stress"}
# Engines and drivers leak at exit, and `pertoken run` preloads its probe ahead of the sanitizer.
IN_AN_ENGINE = {"ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0"}
# The sanitizer's allocator adds a fixed time to each of the software device's ops.
TIMED = "tests/e2e/test_vulkan.py::test_twice_the_work_takes_twice_the_time"
# Like input_limits.
CAPPED = "tests/e2e/test_serve_shortages.py::test_dozens_of_engines_and_hundreds_of_scrapes_fit_a_limited_address_space"


def mixed(name: str, command_from: Path, rest_from: Path) -> Path:
    """A build directory with the command of one build, which finds the library and the probes of another."""
    folder = build_dir("asan") / name
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "bin").mkdir(parents=True)
    for entry in (*rest_from.iterdir(), *(rest_from / "bin").iterdir()):
        link = folder / entry.relative_to(rest_from)
        if not link.exists() and link.name != "pertoken":
            link.symlink_to(entry)
    shutil.copy(command_from / "bin/pertoken", folder / "bin")
    return folder


def shared_runtime() -> str:
    """What a program that was built without the sanitizers needs, to load a library that has them."""
    name = f"libclang_rt.asan-{platform.machine()}.so"
    return subprocess.check_output(["clang-22", f"-print-file-name={name}"], text=True).strip()


def end_to_end(directory: Path, topics: Sequence[str], env: dict[str, str]) -> None:
    files = [f"tests/e2e/test_{topic}.py" for topic in topics]
    run(
        [venvs.python("test"), "-m", "pytest", *files, f"--deselect={TIMED}", f"--deselect={CAPPED}"],
        {"PERTOKEN_BUILD_DIR": str(directory), **env},
    )


def test(arguments: Sequence[str]) -> None:
    sanitized = cmake.build("asan")
    cmake.ctest("asan", arguments)
    if arguments:
        return
    plain = cmake.build("dev")
    topics = {path.stem.removeprefix("test_") for path in ROOT.glob("tests/e2e/test_*.py")}
    of_the_probe = sorted(topic for topic in topics if topic.startswith("llama"))
    of_the_command = sorted(topics - LEFT_OUT - {"vulkan", "ollama", *of_the_probe})
    end_to_end(mixed("with-plain-probes", sanitized, plain), of_the_command, {})
    end_to_end(sanitized, ["vulkan"], IN_AN_ENGINE)
    end_to_end(
        mixed("with-plain-command", plain, sanitized), of_the_probe, {**IN_AN_ENGINE, "LD_PRELOAD": shared_runtime()}
    )
