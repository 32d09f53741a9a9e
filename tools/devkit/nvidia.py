"""NVIDIA's headers and CUPTI libraries from its own wheels, so that the probes are checked without a CUDA toolkit."""

from dataclasses import dataclass
from pathlib import Path

from devkit import cache, venvs
from devkit.shell import CommandFailed, Unavailable, run, say

# The first and the last release of CUDA 12, and of 13.
CUPTI_WHEELS = {
    "12.0": "nvidia-cuda-cupti-cu12==12.0.146",
    "12.9": "nvidia-cuda-cupti-cu12==12.9.79",
    "13.0": "nvidia-cuda-cupti==13.0.85",
    "13.5": "nvidia-cuda-cupti==13.5.76",
}


@dataclass(frozen=True)
class Cupti:
    library: Path
    headers: Path


def unpacked(name: str, *wheels: str) -> Path:
    def install(folder: Path) -> None:
        say(f"Installing {' '.join(wheels)}")
        options = [
            "--quiet",
            "--disable-pip-version-check",
            "--no-deps",
            "--only-binary",
            ":all:",
            f"--target={folder}",
        ]
        try:
            run([venvs.python("test"), "-m", "pip", "install", *options, *wheels])
        except CommandFailed as error:
            raise Unavailable(f"{' '.join(wheels)} could not be installed") from error

    return cache.directory(name, " ".join(wheels), install)


def headers() -> Path:
    """The folder of cuda.h and nvtx3/. Raises Unavailable."""
    wheels = ("nvidia-cuda-crt==13.5.79", "nvidia-cuda-runtime==13.5.76", "nvidia-nvtx==13.4.92")
    return next(unpacked("cuda-headers", *wheels).rglob("cuda.h")).parent


def cupti(release: str) -> Cupti:
    """Raises Unavailable."""
    folder = unpacked(f"cupti-{release}", CUPTI_WHEELS[release])
    return Cupti(next(folder.rglob("libcupti.so.*")), next(folder.rglob("cupti_activity.h")).parent)
