"""The unmodified inference engines that the demo, the tests and the benchmarks profile."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from devkit import conda, venvs
from devkit.paths import TOOLS
from devkit.shell import CommandFailed, Unavailable

LLAMA_BUILDS = (9222, 8646, 6191, 5649)
LLAMA_CPP_PYTHON_DRIVER = TOOLS / "llama_cpp_python_completion.py"
# Builds that have llama-completion use llama-cli for chat only, so the order matters.
COMPLETION_TOOLS = ("llama-completion", "llama-cli")


@dataclass(frozen=True)
class Llama:
    """One installation of llama.cpp."""

    bin_dir: Path
    build: int | None = None  # None for one found on PATH

    def tool(self, *names: str) -> Path:
        """The first of the programs `names` that this installation has. Raises Unavailable."""
        for name in names:
            if (self.bin_dir / name).is_file():
                return self.bin_dir / name
        raise Unavailable(f"{self.bin_dir} has no {' or '.join(names)}")

    @property
    def completion(self) -> list[str]:
        """The start of a command that completes a prompt and exits."""
        return [str(self.tool(*COMPLETION_TOOLS)), "-no-cnv"]


def llama_on_path() -> Llama | None:
    found = next(filter(None, map(shutil.which, COMPLETION_TOOLS)), None)
    return Llama(Path(found).absolute().parent) if found else None


def llama(build: int = LLAMA_BUILDS[0]) -> Llama:
    """conda-forge's CPU build number `build`. Raises Unavailable."""
    return Llama(conda.environment(f"llama-{build}", f"llama.cpp={build}=cpu*") / "bin", build)


def llama_cpp_python() -> Path:
    """An interpreter that has the current llama-cpp-python. Raises Unavailable."""
    try:
        return venvs.create(
            "llama-cpp-python",
            ["llama-cpp-python"],
            env={"CMAKE_ARGS": "-DLLAVA_BUILD=OFF"},
            note=" (it compiles llama.cpp, which takes several minutes, once)",
        )
    except CommandFailed as error:
        raise Unavailable(f"llama-cpp-python could not be installed: {error}") from error


def prebuilt_llama_cpp_python() -> Path:
    """An interpreter with conda-forge's llama-cpp-python, which is older but needs no compiling. Raises Unavailable."""
    packages = ("llama-cpp-python=0.3.16", "llama.cpp=6191=cpu*")
    return conda.environment("llama-cpp-python-prebuilt", *packages) / "bin/python"


def whisper() -> Path:
    """The directory of whisper.cpp's programs. Raises Unavailable."""
    return conda.environment("whisper", "whisper.cpp=1.8.3") / "bin"
