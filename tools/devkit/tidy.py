"""clang-tidy in parallel, skipping units that some checkout has already found clean."""

import subprocess
from collections.abc import Collection
from functools import partial
from pathlib import Path

from devkit import batches, units
from devkit.cache import digest
from devkit.paths import cache_dir
from devkit.shell import DevError, say
from devkit.units import Unit

# Debian 12's default, 14, walks every system header in every unit and cannot parse libstdc++'s ranges.
CLANG_TIDY = "clang-tidy-22"
# The build is GCC's, and so are its warnings.
EXTRA_FLAGS = ("-Wno-unknown-warning-option", "-Wno-error", "-Qunused-arguments")


def clean_marker(unit: Unit, root: Path, version: str) -> Path:
    """Named after all that decides the result, except where the checkout is. System headers count as constant."""
    files = [*unit.inputs(root), root / ".clang-tidy"]
    words = [version, str(unit.source), *unit.flags, *EXTRA_FLAGS, *map(str, files)]
    parts = [*(word.encode() for word in words), *(path.read_bytes() for path in files)]
    return cache_dir() / "tidy" / digest(part.replace(bytes(root), b"<root>") for part in parts)


def findings(root: Path, unit: Unit) -> str | None:
    config = f"--config-file={root / '.clang-tidy'}"
    command = [CLANG_TIDY, "--quiet", config, str(unit.source), "--", *unit.flags, *EXTRA_FLAGS]
    result = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True, errors="replace")
    return None if result.returncode == 0 else result.stdout or result.stderr or f"{unit.source}: {CLANG_TIDY} failed"


def check(database: Path, files: Collection[Path], root: Path) -> int:
    """Checks the units that read any of `files`. Returns how many had to be run, or raises DevError."""
    # The lines after the first name this machine's processor.
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True).partition("\n")[0]
    wanted = set(files)
    chosen = [unit for unit in units.load(database) if wanted.intersection(unit.inputs(root))]
    markers = {unit: clean_marker(unit, root, version) for unit in chosen}
    stale = [unit for unit in chosen if not markers[unit].exists()]
    say(f"clang-tidy: {len(stale)} of {len(chosen)} translation units have changed")
    failed = batches.failures(stale, partial(findings, root))
    for unit in stale:
        # A file edited while it was being checked proves nothing about either version.
        if unit not in failed and clean_marker(unit, root, version) == markers[unit]:
            markers[unit].parent.mkdir(parents=True, exist_ok=True)
            markers[unit].touch()
    if failed:
        raise DevError(f"findings in {', '.join(str(unit.source.relative_to(root)) for unit in failed)}")
    return len(stale)
