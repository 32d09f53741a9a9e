"""`./dev test macos` runs these, once it has linked everything for macOS."""

import os
from pathlib import Path

import pytest

from devkit import macos
from devkit.shell import Unavailable, excuse
from support.command import Program


@pytest.fixture(scope="session")
def build_dir() -> Path:
    return Path(os.environ["PERTOKEN_BUILD_DIR"])


@pytest.fixture(scope="session")
def linked() -> Path:
    return Path(os.environ["PERTOKEN_DEV_MACOS_BUILD"])


@pytest.fixture
def pertoken(build_dir, tmp_path) -> Program:
    return Program(build_dir / "bin/pertoken", tmp_path)


@pytest.fixture(scope="session")
def real() -> Path:
    try:
        return macos.real_binaries()
    except Unavailable as reason:
        pytest.skip(excuse(reason))
