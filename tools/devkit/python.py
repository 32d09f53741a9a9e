"""The Python package: its extension built against another build's library, and its tests."""

import sys
from collections.abc import Sequence
from pathlib import Path

from devkit import cache, cmake, conda, venvs
from devkit.paths import ROOT, requirements
from devkit.shell import CommandFailed, Unavailable, excuse, run, say

SOURCE = ROOT / "bindings/python"
MODEL = "distilbert/distilgpt2"
DOWNLOAD = """
import sys, huggingface_hub
for name in ("config.json", "tokenizer.json", "model.safetensors"):
    huggingface_hub.hf_hub_download(sys.argv[1], name, local_dir=sys.argv[2])
"""


def torch_python() -> Path:
    """An interpreter of this one's version, with torch and transformers. Raises Unavailable."""
    version = f"python={sys.version_info.major}.{sys.version_info.minor}"
    return conda.environment("torch", version, *requirements("conda-torch")) / "bin/python"


def model() -> Path:
    """The folder of MODEL. Raises Unavailable."""

    def download(folder: Path) -> None:
        python = torch_python()
        say(f"Fetching {MODEL} from Hugging Face")
        try:
            run([python, "-c", DOWNLOAD, MODEL, folder])
        except CommandFailed as error:
            raise Unavailable(f"{MODEL} could not be fetched from Hugging Face") from error

    return cache.directory(f"hub/{MODEL}", MODEL, download)


def configure(build: Path) -> Path:
    """The extension's own build directory. It has the depth and flags of the wheel's, so ccache serves both."""
    directory = build.with_name(f"{build.name}-python")
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_FLAGS_RELEASE": "-O2",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "Python_EXECUTABLE": venvs.python("test"),
        "PERTOKEN_BUILT_IN": build,
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    run(["cmake", "-S", SOURCE, "-B", directory, "-G", "Ninja", "--log-level=WARNING", *definitions], cmake.CCACHE_ENV)
    return directory


def stage(build: Path) -> Path:
    """The folder to put on PYTHONPATH: the package as a wheel lays it out, made of links."""
    directory = configure(build)
    run(["cmake", "--build", directory], cmake.CCACHE_ENV)
    package = directory / "pertoken"
    for link in filter(Path.is_symlink, list(package.iterdir())):
        link.unlink()
    for target in (*filter(Path.is_file, (SOURCE / "pertoken").iterdir()), build / "bin", build / "lib"):
        (package / target.name).symlink_to(target)
    return directory


def test(arguments: Sequence[str]) -> None:
    staged = stage(cmake.build("dev"))
    try:
        python = torch_python()
    except Unavailable as reason:
        say(f"Some tests will be skipped: {excuse(reason)}")
        python = venvs.python("test")
    tests = f"testpaths={SOURCE.relative_to(ROOT)}/tests"
    run([python, "-m", "pytest", "-o", tests, *arguments], {"PYTHONPATH": str(staged)})
