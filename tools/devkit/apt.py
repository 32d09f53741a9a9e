"""Debian packages, from `tools/requirements/apt-<group>.txt`."""

import os
import shutil
import subprocess
from pathlib import Path

from devkit.cache import locked
from devkit.paths import requirements
from devkit.shell import DevError, run, say

# Debian starts these on every interface as it installs them. The tests run their own, on loopback.
SERVICES = {"prometheus"}


def missing(packages: list[str]) -> list[str]:
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages]
    lines = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    return [package for package in packages if f"{package} installed" not in lines]


def as_root(packages: list[str]) -> list[str]:
    if os.geteuid() == 0:
        return []
    if shutil.which("sudo"):
        return ["sudo"]
    raise DevError(f"packages are missing and there is no sudo. As root, run: apt-get install {' '.join(packages)}")


def install(*groups: str) -> None:
    packages = [package for group in groups for package in requirements(f"apt-{group}")]
    if not shutil.which("apt-get"):
        say(f"No apt-get here, so assuming that the equivalents of these are installed: {' '.join(packages)}")
        return
    with locked("apt"):
        if wanted := missing(packages):
            apt_get = [*as_root(wanted), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]
            say(f"Installing {' '.join(wanted)}")
            run([*apt_get, "update"])
            run([*apt_get, "-o", "DPkg::Lock::Timeout=300", "install", "-y", "--no-install-recommends", *wanted])
            if (started := SERVICES.intersection(wanted)) and Path("/run/systemd/system").is_dir():
                run([*as_root(wanted), "systemctl", "disable", "--now", *started])
