"""Compiles the library, the Metal back end and the command for macOS, with zig. Nothing is linked or run."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from devkit import batches, cache, cmake, conda, units
from devkit.paths import ROOT, cache_dir
from devkit.shell import DevError, Unavailable, excuse, say
from devkit.units import Unit

ZIG = "zig=0.15.2"
FLAGS = ("-target", "aarch64-macos", "-std=c++20", "-O0", "-g0", "-fno-sanitize=undefined")
# The headers of the command's libraries serve any system. The rest of /usr/include would hide what is Linux-only.
PORTABLE_HEADERS = (
    *("CLI", "fmt", "nlohmann", "protozero", "simdjson.h", "microhttpd.h", "*/curl", "zlib.h", "zconf.h", "zstd*.h"),
    *("archive*.h", "sqlite3.h", "curses.h", "ncurses.h", "ncurses_dll.h", "unctrl.h"),
)
FOLDERS = ("core", "runtime", "probes/metal", "trace", "analysis", "output", "network", "cli")


def zig() -> Path:
    """Raises Unavailable."""
    return conda.environment("zig", ZIG) / "bin/zig"


def link_headers(folder: Path) -> None:
    folder.mkdir(parents=True)
    for pattern in PORTABLE_HEADERS:
        for header in Path("/usr/include").glob(pattern):
            (folder / header.name).symlink_to(header)


def for_macos(unit: Unit) -> Unit:
    """With the definitions of the native build, but none of its include paths, among which are stand-ins."""
    kept = [flag for flag in unit.flags if flag.startswith(("-D", "-fno-exceptions", "-fno-rtti"))]
    includes = [f"-I{ROOT / folder}" for folder in ("include", "src", "src/probes")]
    generated = [f"-I{path}" for path in unit.values_of("-I") if path.is_relative_to(unit.directory)]
    return Unit(unit.source, unit.directory, (*FLAGS, *kept, *includes, *generated))


def marker(unit: Unit) -> Path:
    """Named after all that decides the result, except where the checkout is."""
    words = [ZIG, str(unit.source), *unit.flags]
    parts = [*(word.encode() for word in words), *(path.read_bytes() for path in unit.inputs(ROOT))]
    return cache_dir() / "macos" / cache.digest(part.replace(bytes(ROOT), b"<root>") for part in parts)


def errors(compiler: Path, headers: Path, unit: Unit) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        command = [str(compiler), "c++", *unit.flags, f"-isystem{headers}", "-c", str(unit.source), "-o", "unit.o"]
        # zig would keep every object for ever. It crashes if its cache is the working directory itself.
        env = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": f"{scratch}/cache", "ZIG_LOCAL_CACHE_DIR": f"{scratch}/cache"}
        result = subprocess.run(command, cwd=scratch, env=env, capture_output=True, text=True, errors="replace")
    return None if result.returncode == 0 else result.stderr or f"{unit.source}: zig failed"


def check(within: Sequence[str]) -> None:
    """Compiles the units that have changed, of those under the paths `within` if there are any."""
    try:
        compiler = zig()
    except Unavailable as reason:
        say(f"Skipped: {excuse(reason)}")
        return
    headers = cache.directory("macos-headers", " ".join(PORTABLE_HEADERS), link_headers)
    folders = [ROOT / "src" / folder for folder in FOLDERS]
    paths = [Path(path).resolve() for path in within] or folders
    native = units.load(cmake.configure("units", force=True) / "compile_commands.json")
    chosen = [
        for_macos(unit)
        for unit in native
        if any(map(unit.source.is_relative_to, folders)) and any(map(unit.source.is_relative_to, paths))
    ]
    if not chosen:
        raise DevError(f"no source that is built for macOS is under {', '.join(within)}")
    stale = [unit for unit in chosen if not marker(unit).exists()]
    say(f"macOS: {len(stale)} of {len(chosen)} translation units have changed")
    failed = batches.failures(stale, partial(errors, compiler, headers))
    for unit in set(stale).difference(failed):
        done = marker(unit)
        done.parent.mkdir(parents=True, exist_ok=True)
        done.touch()
    if failed:
        names = (str(unit.source.relative_to(ROOT)) for unit in failed)
        raise DevError(f"these do not compile for macOS: {', '.join(names)}")
