"""The unmodified inference engines that the demo, the tests and the benchmarks profile."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from devkit import conda, llama_source, venvs
from devkit.paths import TOOLS
from devkit.shell import CommandFailed, Unavailable

CURRENT = "current"  # llama.cpp 1.0.0, built from source
OLD_BUILDS = (9222, 8646, 6191, 5649)  # conda-forge's
LLAMA_BUILDS = (CURRENT, *OLD_BUILDS)
LLAMA_CPP_PYTHON_DRIVER = TOOLS / "llama_cpp_python_completion.py"
# Builds that have llama-completion use llama-cli for chat only, so the order matters.
COMPLETION_TOOLS = ("llama-completion", "llama-cli")


@dataclass(frozen=True)
class Llama:
    """One installation of llama.cpp."""

    bin_dir: Path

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


def instead(engine: str) -> Path | None:
    """The folder of programs that `./dev newest` has put in place of a pinned engine."""
    folder = os.environ.get(f"PERTOKEN_DEV_{engine}")
    return Path(folder) if folder else None


def llama(build: int | str = CURRENT) -> Llama:
    """One of LLAMA_BUILDS. Raises Unavailable."""
    if build == CURRENT:
        return Llama(instead("LLAMA") or llama_source.built(llama_source.RELEASE, llama_source.NATIVE))
    return Llama(conda.environment(f"llama-{build}", f"llama.cpp={build}=cpu*") / "bin")


def llama_variant(variant: llama_source.Variant) -> Llama:
    """The current llama.cpp, built in another way. Raises Unavailable."""
    return Llama(llama_source.built(llama_source.RELEASE, variant))


def ollama() -> Path:
    """Raises Unavailable."""
    return (instead("OLLAMA") or conda.environment("ollama", "ollama=0.24.0=cpu*") / "bin") / "ollama"


def llama_cpp_python(version: str) -> Path:
    """An interpreter that has this llama-cpp-python. Raises Unavailable."""
    try:
        return venvs.create(
            "llama-cpp-python",
            [f"llama-cpp-python=={version}"],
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
    return instead("WHISPER") or conda.environment("whisper", "whisper.cpp=1.8.3") / "bin"
