"""Where things are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "tools"
REQUIREMENTS = TOOLS / "requirements"


def build_dir(preset: str) -> Path:
    return ROOT / "build" / preset


def cache_dir() -> Path:
    """Holds downloads, environments and models. All checkouts share it, and it is safe to delete."""
    if chosen := os.environ.get("PERTOKEN_DEV_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pertoken-dev"


def requirements(name: str) -> list[str]:
    """The entries of `tools/requirements/<name>.txt`."""
    lines = (REQUIREMENTS / f"{name}.txt").read_text().splitlines()
    return [entry for line in lines if (entry := line.partition("#")[0].strip())]
