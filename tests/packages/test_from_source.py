"""The sources within another CMake project, and on a machine that lacks the command's libraries."""

import json
import re
from pathlib import Path

import pytest

from devkit.paths import ROOT, requirements
from support.command import Program, run
from support.profiling import profile

# The sanitizer stands for any flag of the parent's that needs a library at link time. The unity build saves time.
PARENT = f"""
cmake_minimum_required(VERSION 3.25)
project(engine C CXX)
set(CMAKE_CXX_STANDARD 14)
set(CMAKE_UNITY_BUILD ON)
add_compile_options(-fsanitize=address)
add_link_options(-fsanitize=address)

add_executable(engine {ROOT}/examples/instruments/engine.c)
add_executable(other other.cpp)
install(TARGETS engine)

if(WITH_PERTOKEN)
    include(FetchContent)
    FetchContent_Declare(pertoken SOURCE_DIR {ROOT})
    FetchContent_MakeAvailable(pertoken)
    target_link_libraries(engine PRIVATE pertoken::pertoken)
endif()
add_executable(later other.cpp)
"""


def configure(source: Path, build: Path, *flags: str, **options):
    """With every package, header and library hidden from CMake and pkg-config."""
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("PACKAGE", "INCLUDE", "LIBRARY")]
    command = ["cmake", "-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_FIND_ROOT_PATH={build}/empty", *nowhere]
    return run([*command, *flags], env={"PKG_CONFIG_LIBDIR": build / "empty", "PKG_CONFIG_PATH": None}, **options)


def settings(build: Path) -> tuple[dict[str, str], list[str]]:
    """The cache's CMAKE_* variables, and how the parent's own C++ is compiled."""
    cache = re.findall(
        r"^((?:CMAKE|CPACK|BUILD)_[\w-]+):(?!INTERNAL)\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M
    )
    units = json.loads((build / "compile_commands.json").read_text())
    return dict(cache), [unit["command"] for unit in units if re.search(r"/(other|later)\.dir/", unit["command"])]


@pytest.fixture(scope="module")
def parent(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("parent")
    (folder / "CMakeLists.txt").write_text(PARENT)
    (folder / "other.cpp").write_text("int main() {}\n")
    flags = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"]
    configure(folder, folder / "build", *flags, check=True)
    (folder / "before.json").write_text(json.dumps(settings(folder / "build")))
    configure(folder, folder / "build", "-DWITH_PERTOKEN=ON", check=True)
    run(["cmake", "--build", folder / "build"], timeout=600, check=True)
    return folder


def test_an_engine_builds_with_the_fetched_library_alone(parent, build_dir, tmp_path):
    _, report = profile(Program(build_dir / "bin/pertoken", tmp_path), parent / "build/engine")
    assert report["phases"]["decode"]["counts"]["dispatches"] == 2 * 28
    assert not list(parent.rglob("libpertoken.a"))


def test_the_parent_keeps_its_settings(parent):
    assert list(settings(parent / "build")) == json.loads((parent / "before.json").read_text())


def test_the_parent_installs_the_library_only_if_it_asks(parent, tmp_path):
    def installed(prefix: Path) -> set[str]:
        run(["cmake", "--install", parent / "build", "--prefix", prefix], check=True)
        return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}

    assert installed(tmp_path / "plain") == {"bin/engine"}

    configure(parent, tmp_path / "asked", "-DWITH_PERTOKEN=ON", "-DPERTOKEN_INSTALL=ON", check=True)
    assert "libpertoken.so.1" in (tmp_path / "asked/_deps/pertoken-build/cmake_install.cmake").read_text()
    assert not (tmp_path / "asked/CPackConfig.cmake").exists()


def test_every_missing_library_is_named_at_once_with_a_package_that_the_build_needs(tmp_path):
    result = configure(ROOT, tmp_path)
    assert result.returncode != 0
    assert (
        "CLI11, CURL, fmt, LibArchive, nlohmann_json, simdjson, SQLite3, ZLIB, libmicrohttpd, zstd, protozero\n"
        in result.stderr
    )
    advised = set(re.findall(r"apt-get install (.*)", result.stderr)[0].split())
    # Without Vulkan's or Python's headers, only that probe is left out.
    assert advised == {name for name in requirements("apt-build") if name.endswith("-dev")} - {
        "libvulkan-dev",
        "python3-dev",
    }
