"""Building the packages, and a machine that has none of the libraries that they were built with."""

import re
import shlex
import shutil
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.command import run

C_AND_CPP = re.compile(r"ld-|ld64|lib(c|m|dl|rt|pthread|resolv|util|gcc_s|stdc\+\+)\.so")
# What decides how the sources are compiled, apart from the CMake files.
COMPILE_SETTING = re.compile(
    r"(CMAKE_(?:BUILD_TYPE|EXPORT_COMPILE_COMMANDS|(?:C|CXX)_(?:COMPILER(?:_LAUNCHER)?|FLAGS_RELEASE))"
    r"|PERTOKEN_(?:WERROR|UNITY)):\w+=(.+)"
)
SYSTEM_LIBRARIES = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH")


@dataclass(frozen=True)
class Installed:
    prefix: Path
    command: Path
    share: Path


def cpack(build_dir: Path, generator: str, folder: Path) -> Path:
    made = run(["cpack", "-G", generator, "-B", folder], cwd=build_dir, timeout=600, check=True)
    assert "warning" not in (made.stdout + made.stderr).lower()
    [package] = folder.glob("pertoken*")
    return package


def resolved(program: Path) -> dict[str, Path]:
    """Where the loader finds each library that `program` needs."""
    listing = run(["ldd", program], check=True).stdout
    return {name: Path(path) for name, path in re.findall(r"^\t(\S+) => (/.*) \(", listing, re.MULTILINE)}


def on_bare_machine(program: Path, folder: Path, also: dict[str, Path] | None = None) -> Path:
    """A script that runs `program` in a mount namespace, where the system's libraries are those of C and C++ alone."""
    tried = run(["unshare", "--map-root-user", "--mount", "mount", "--bind", folder, folder])
    if tried.returncode != 0:
        pytest.skip(f"this machine permits no mount namespace: {tried.stderr}")
    libraries = folder / "libraries"
    libraries.mkdir()
    kept = {path.name: path for path in SYSTEM_LIBRARIES.glob("*.so.*") if C_AND_CPP.match(path.name)}
    for name, path in (kept | (also or {})).items():
        shutil.copy(path, libraries / name)
    inner = shlex.join(["mount", "--bind", str(libraries), str(SYSTEM_LIBRARIES)]) + ' && exec "$@"'
    words = shlex.join(["unshare", "--map-root-user", "--mount", "sh", "-c", inner, "sh", str(program)])
    script = folder / program.name
    script.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    script.chmod(0o755)
    return script


def pip(*arguments: object, **options):
    return run([sys.executable, "-m", "pip", "--disable-pip-version-check", *arguments], timeout=850, **options)


def build_settings(build_dir: Path) -> list[str]:
    """The options with which pip's build, two folders below its sources, finds the objects of `build_dir` in ccache."""
    cache = (build_dir / "CMakeCache.txt").read_text().splitlines()
    settings = [f"cmake.define.{found[1]}={found[2]}" for line in cache if (found := COMPILE_SETTING.fullmatch(line))]
    return [f"--config-settings={setting}" for setting in ("build-dir=build/wheel", *settings)]


def pip_install(folder: Path, *arguments: object, **options) -> Installed:
    """Into a new virtual environment that has nothing else."""
    venv.create(folder, symlinks=True)
    pip("--python", folder / "bin/python", "install", *arguments, check=True, **options)
    [package] = folder.glob("lib/*/site-packages/pertoken")
    return Installed(package, folder / "bin/pertoken", folder / "share")
