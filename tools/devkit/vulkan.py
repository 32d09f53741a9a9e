"""Lavapipe, Mesa's Vulkan device that runs on the CPU, for tests and benchmarks on machines with or without a GPU."""

import platform
from pathlib import Path

from devkit.paths import cache_dir
from devkit.shell import Unavailable

DRIVERS = Path("/usr/share/vulkan/icd.d")


def lavapipe() -> dict[str, str]:
    """The variables that make lavapipe a program's only Vulkan device. Raises Unavailable."""
    names = (f"lvp_icd.{platform.machine()}.json", "lvp_icd.json")
    driver = next((DRIVERS / name for name in names if (DRIVERS / name).is_file()), None)
    if driver is None:
        raise Unavailable("lavapipe is not installed (on Debian, mesa-vulkan-drivers)")
    return {
        "VK_ICD_FILENAMES": str(driver),
        "VK_DRIVER_FILES": str(driver),
        "MESA_SHADER_CACHE_DIR": str(cache_dir() / "mesa-shaders"),
        # llama.cpp passes over a device that is a CPU unless it is named.
        "GGML_VK_VISIBLE_DEVICES": "0",
    }
