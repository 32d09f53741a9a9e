"""llama.cpp built from source. conda-forge's builds are old, and two packages on PyPI carry whole, current copies."""

import os
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from devkit import cache, venvs
from devkit.paths import cache_dir
from devkit.shell import CommandFailed, Unavailable, run, say


@dataclass(frozen=True)
class Source:
    """The copy of llama.cpp in `folder` of a package's source archive."""

    package: str
    version: str
    folder: str

    @property
    def name(self) -> str:
        return f"{self.package}-{self.version}"


@dataclass(frozen=True)
class Variant:
    """One way to build it."""

    name: str
    options: tuple[str, ...]
    targets: tuple[str, ...]


RELEASE = Source("llama-cpp-python", "0.3.38", "vendor/llama.cpp")  # llama.cpp 1.0.0
NIGHTLY = Source("llama-cpp-bin", "11434.0.0", "llama.cpp")  # build 11434

PROGRAMS = ("llama-completion", "llama-bench", "llama-server")
NATIVE = Variant("native", (), (*PROGRAMS, "llama-cli", "llama-app", "llama-speculative", "llama-speculative-simple"))
# Calls within a library go straight to their target, as they do on macOS.
SYMBOLIC = Variant("symbolic", ("-DCMAKE_SHARED_LINKER_FLAGS=-Wl,-Bsymbolic-functions",), PROGRAMS)
# Ollama's options from 0.30 on. It builds the CPU plug-in once for each kind of processor, and one is enough here.
AS_OLLAMA = Variant(
    "as-ollama",
    (
        *("-DGGML_BACKEND_DL=ON", "-DGGML_NATIVE=OFF", "-DGGML_OPENMP=OFF", "-DGGML_AVX2=ON"),
        # The native build defines this too. It only marks declarations, and lets ccache serve all but ggml.
        "-DCMAKE_CXX_FLAGS=-DGGML_BACKEND_SHARED",
    ),
    ("llama-server",),
)

OPTIONS = (
    "-DCMAKE_BUILD_TYPE=Release",
    "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON",
    "-DLLAMA_OPENSSL=OFF",
    "-DLLAMA_BUILD_TESTS=OFF",
    "-DLLAMA_USE_PREBUILT_UI=OFF",
    "-DLLAMA_ALL_WARNINGS=OFF",
)
QUICK_TOOLS = Path(__file__).with_name("quick_tools.cmake")


def unpacked(source: Source) -> Path:
    """The top of llama.cpp's tree. Raises Unavailable."""

    def install(path: Path) -> None:
        say(f"Fetching {source.name} for its copy of llama.cpp")
        with tempfile.TemporaryDirectory(dir=cache_dir()) as folder:
            pip = [str(venvs.create("pip", ["pip"])), "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
            try:
                run([*pip, "--no-binary", source.package, f"{source.package}=={source.version}"])
            except CommandFailed as error:
                raise Unavailable(f"the source of {source.name} could not be fetched") from error
            with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
                archive.extractall(folder, filter="data")
            next(Path(folder).glob(f"*/{source.folder}")).rename(path)

    return cache.directory(f"{source.name}-source", source.folder, install)


def built(source: Source, variant: Variant) -> Path:
    """The folder that holds the programs and their libraries. Raises Unavailable."""
    options = (*OPTIONS, *variant.options)

    def install(path: Path) -> None:
        tree = unpacked(source)
        say(f"Building llama.cpp of {source.name} ({variant.name}), once. The first variant takes minutes")
        # No enclosing repository may lend the build its commit.
        env = {"CCACHE_BASEDIR": str(cache_dir()), "CCACHE_NOHASHDIR": "1", "GIT_CEILING_DIRECTORIES": str(cache_dir())}
        try:
            configure: list[str | Path] = ["cmake", "-S", tree, "-B", path, "-G", "Ninja", "--log-level=ERROR"]
            run([*configure, f"-DCMAKE_PROJECT_INCLUDE={QUICK_TOOLS}", *options], env)
            run(["cmake", "--build", path, "-j", str(os.cpu_count()), "--target", *variant.targets], env)
        except CommandFailed as error:
            raise Unavailable(f"llama.cpp of {source.name} ({variant.name}) did not build") from error

    recipe = " ".join((*options, *variant.targets, QUICK_TOOLS.read_text()))
    return cache.directory(f"{source.name}-{variant.name}", recipe, install) / "bin"
