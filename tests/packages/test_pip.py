"""The Python package by each of pip's routes. Those that build the extension afresh need PERTOKEN_DEV_SLOW=1."""

import json
import os
import re
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from installing import build_settings, on_bare_machine, pip, pip_install, resolved

from devkit.paths import ROOT
from support.checkout import repository_in
from support.command import Program, run
from support.profiling import profile

BLOCK = """
import pertoken

with pertoken.profile("block.ptk") as recording:
    for _ in range(5):
        with pertoken.Step("decode"), pertoken.Span("op", "matmul"):
            pass
print(pertoken.__file__)
print(recording)
"""


def check_block(python: Path, package: Path, folder: Path) -> None:
    printed = run([python, "-I", "-c", BLOCK], cwd=folder, check=True).stdout
    assert printed.startswith(f"{package}/__init__.py\n")
    assert re.search(r"decode +5 steps", printed)
    assert "matmul" in printed


@pytest.fixture(scope="module")
def sdist(tmp_path_factory) -> Path:
    """Made in a checkout where its owner has left files of their own."""
    folder = tmp_path_factory.mktemp("sdist")
    checkout = repository_in(folder / "checkout")
    for name in ("model.gguf", "venv/pyvenv.cfg"):
        (checkout / name).parent.mkdir(exist_ok=True)
        (checkout / name).touch()
    run([sys.executable, "-m", "build", "--sdist", "--no-isolation", "-o", folder, checkout], check=True)
    [made] = folder.glob("pertoken-*.tar.gz")
    return made


def test_the_module_profiles_a_block_on_a_machine_without_the_builds_libraries(wheel, tmp_path):
    python = on_bare_machine(wheel.command.with_name("python"), tmp_path, resolved(Path(sys.executable)))
    check_block(python, wheel.prefix, tmp_path)


def test_the_wheel_is_typed_and_has_the_commands_version(wheel, wheel_file):
    names = zipfile.ZipFile(wheel_file).namelist()
    assert {"pertoken/py.typed", "pertoken/_native.pyi"} <= set(names)
    assert run([wheel.command, "--version"]).stdout == f"pertoken {wheel_file.name.split('-')[1]}\n"


def test_the_script_passes_on_the_environment_as_it_got_it(wheel):
    # In the C locale, Python sets LC_CTYPE for itself.
    words = ["env", "-i", "A=b=\udcff", wheel.command, "run", "--no-record", "--", "/usr/bin/env"]
    seen = run(words, check=True, text=False).stdout.splitlines()
    assert b"A=b=\xff" in seen
    assert [line for line in seen if line.startswith(b"LC_")] == []


def test_uninstalling_leaves_no_file(wheel_file, tmp_path):
    installed = pip_install(tmp_path / "venv", "--no-index", wheel_file)
    pip("--python", installed.command.with_name("python"), "uninstall", "--yes", "pertoken", check=True)
    assert [path for path in (tmp_path / "venv").rglob("*") if "pertoken" in path.name] == []


def test_the_sdist_has_what_the_wheel_is_built_from_and_no_stray_file(sdist, wheel_file):
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    units = json.loads((ROOT / "build/wheel/compile_commands.json").read_text())
    inputs = run(["ninja", "-C", ROOT / "build/wheel", "-t", "inputs", "all", "build.ninja"], check=True).stdout.split(
        "\n"
    )
    used = {Path(path) for path in inputs + [unit["file"] for unit in units]}
    used = {
        str(path.relative_to(ROOT))
        for path in used
        if path.is_relative_to(ROOT) and not path.is_relative_to(ROOT / "build")
    }
    assert {"src/manual/templates/man.in", "cmake/install.cmake"} <= used <= names
    assert not {"model.gguf", "venv/pyvenv.cfg"} & names


def test_a_source_install_names_all_that_it_lacks(sdist, tmp_path):
    hidden = ["CMAKE_DISABLE_FIND_PACKAGE_simdjson=ON", "CMAKE_DISABLE_FIND_PACKAGE_Python=ON"]
    # Neither probe's headers are found, and one of them is not wanted.
    hidden += ["PERTOKEN_VULKAN_HEADERS=OFF", "PERTOKEN_OPENCL_HEADERS=OFF", "PERTOKEN_PROBE_OPENCL=OFF"]
    settings = [f"--config-settings=cmake.define.{setting}" for setting in hidden]
    result = pip("install", "--no-index", "--no-build-isolation", "--target", tmp_path, *settings, sdist)
    assert result.returncode != 0
    assert " simdjson, Python.h, Vulkan 1.3\n" in result.stderr
    assert "apt-get install libsimdjson-dev python3-dev libvulkan-dev\n" in result.stderr
    assert "--config-settings=cmake.define.PERTOKEN_PROBE_VULKAN=OFF\n" in result.stderr


@pytest.mark.skipif(not os.environ.get("PERTOKEN_DEV_SLOW"), reason="builds again: set PERTOKEN_DEV_SLOW=1")
@pytest.mark.parametrize("route", ["checkout", "sdist", "git"])
def test_pip_installs_from_source(route, sdist, build_dir, four_tokens, tmp_path):
    checkout = repository_in(tmp_path / "checkout")
    source = {"checkout": checkout, "sdist": sdist, "git": f"git+{checkout.as_uri()}"}[route]
    # pip builds under TMPDIR, and ccache leaves that out of its keys.
    env = {"TMPDIR": tmp_path, "CCACHE_BASEDIR": tmp_path}
    installed = pip_install(tmp_path / "venv", "--no-cache-dir", *build_settings(build_dir), source, env=env)
    checkout.rename(tmp_path / "moved")
    check_block(installed.command.with_name("python"), installed.prefix, tmp_path)
    _, report = profile(Program(installed.command, tmp_path), *four_tokens)
    assert report["phases"]["decode"]["timed_steps"] == 3
