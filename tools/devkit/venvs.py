"""Python environments in the cache."""

import sys
from collections.abc import Mapping
from pathlib import Path

from devkit import cache
from devkit.paths import requirements
from devkit.shell import run, say


def create(name: str, packages: list[str], env: Mapping[str, str] | None = None, note: str = "") -> Path:
    """The interpreter of the environment `name`, which holds `packages`."""

    def install(path: Path) -> None:
        say(f"Installing {' '.join(packages)}{note}")
        run([sys.executable, "-m", "venv", path])
        run([path / "bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *packages], env)

    recipe = "\n".join([f"python {sys.version_info.major}.{sys.version_info.minor}", *packages])
    return cache.directory(name, recipe, install) / "bin/python"


def python(group: str) -> Path:
    """The interpreter that has `tools/requirements/pip-<group>.txt`."""
    packages = requirements(f"pip-{group}")
    # Named by content, so that checkouts with different lists never rebuild an environment that the other is using.
    return create(f"venv-{group}-{cache.digest(packages)[:8]}", packages)
