"""Configuring, building and testing a CMake preset."""

from collections.abc import Sequence
from pathlib import Path

from devkit.cache import digest, locked
from devkit.paths import ROOT, build_dir
from devkit.shell import run, say

# Keeps the checkout's own path out of ccache's keys, so that checkouts share objects.
CCACHE_ENV = {"CCACHE_BASEDIR": str(ROOT), "CCACHE_NOHASHDIR": "1"}


def configure(preset: str, force: bool = False) -> Path:
    """The preset's build directory. A build notices edits to CMake files by itself, but not edits to the presets."""
    directory = build_dir(preset)
    stamp = directory / ".configured"
    presets = digest(path.read_bytes() for path in sorted(ROOT.glob("CMake*Presets.json")))
    if force or not (stamp.is_file() and stamp.read_text() == presets):
        stamp.unlink(missing_ok=True)
        run(["cmake", "--preset", preset], CCACHE_ENV)
        stamp.write_text(presets)
    return directory


def build(preset: str) -> Path:
    say(f"Building {preset}")
    with locked(f"{preset}-{digest([bytes(ROOT)])}"):
        directory = configure(preset)
        run(["cmake", "--build", "--preset", preset], CCACHE_ENV)
    return directory


def ctest(preset: str, arguments: Sequence[str]) -> None:
    run(["ctest", "--preset", preset, "--output-on-failure", "--no-tests=error", *arguments], CCACHE_ENV)
