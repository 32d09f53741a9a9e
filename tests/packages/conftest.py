"""Each package is built once, from the objects of the dev build, and installed outside the checkout."""

import os
from pathlib import Path

import pytest
from installing import Installed, build_settings, cpack, pip, pip_install

from devkit import engines, models, paths
from devkit.shell import Unavailable, excuse
from support.command import run


@pytest.fixture(scope="session")
def build_dir() -> Path:
    return Path(os.environ.get("PERTOKEN_BUILD_DIR") or paths.build_dir("dev")).resolve()


@pytest.fixture(scope="session")
def deb_file(build_dir, tmp_path_factory) -> Path:
    return cpack(build_dir, "DEB", tmp_path_factory.mktemp("cpack"))


@pytest.fixture(scope="session")
def deb(deb_file, tmp_path_factory) -> Installed:
    """Unpacked by dpkg under a root of its own. Configuring it would only run ldconfig there."""
    root = tmp_path_factory.mktemp("root")
    (root / "var/lib/dpkg/updates").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", f"--log={root}/dpkg.log", "--force-not-root", "--force-bad-path"]
    # A container image's own dpkg settings may drop man pages and documents.
    run([*dpkg, "--path-include=*", "--unpack", deb_file], check=True)
    return Installed(root / "usr", root / "usr/bin/pertoken", root / "usr/share")


@pytest.fixture(scope="session")
def tarball(build_dir, tmp_path_factory) -> Installed:
    folder = tmp_path_factory.mktemp("tarball")
    run(["tar", "-xf", cpack(build_dir, "TGZ", tmp_path_factory.mktemp("cpack"))], cwd=folder, check=True)
    [unpacked] = folder.iterdir()
    prefix = unpacked.rename(folder / "moved")
    return Installed(prefix, prefix / "bin/pertoken", prefix / "share")


@pytest.fixture(scope="session")
def wheel_file(build_dir, tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-index", "--no-build-isolation", *build_settings(build_dir), "-w", folder, paths.ROOT, check=True)
    [made] = folder.iterdir()
    return made


@pytest.fixture(scope="session")
def wheel(wheel_file, tmp_path_factory) -> Installed:
    return pip_install(tmp_path_factory.mktemp("venv"), "--no-index", wheel_file)


@pytest.fixture(params=["deb", "tarball", "wheel"])
def package(request) -> Installed:
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def four_tokens() -> list:
    """A llama.cpp command with one step of prefill and three of decode."""
    try:
        # conda-forge's build brings its own OpenMP, which the bare machine lacks.
        completion = engines.llama(9222).completion
        return [*completion, "-m", models.generated("tiny"), "-p", "Hello", "--ignore-eos", "-n", 4]
    except Unavailable as reason:
        pytest.skip(excuse(reason))
