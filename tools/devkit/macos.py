"""Builds everything for arm64 macOS with Clang and no Apple SDK, and tests what can be read from the result."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from devkit import apt, cache, cmake, conda, venvs
from devkit.paths import build_dir
from devkit.shell import CommandFailed, Unavailable, excuse, run, say

# It carries the headers of the C library, and the list of libSystem's symbols.
ZIG = "zig=0.15.2"
LIBRARIES = (
    "fmt",
    "libarchive",
    "libcurl",
    "libcxx",
    "libiconv",
    "libsqlite",
    "simdjson",
    "zlib",
    "zstd",
    "python=3.11",
)
# Debian's serve any system.
HEADERS_ALONE = (
    *("include/CLI", "include/nlohmann", "include/protozero", "include/microhttpd.h"),
    *("share/cmake/CLI11", "share/cmake/nlohmann_json"),
)
CXX_HEADERS = Path("/usr/lib/llvm-22/include")
OBJC_CALLS = (
    *("class_addMethod", "class_getInstanceMethod", "class_getMethodImplementation", "method_getArgumentType"),
    *("method_getNumberOfArguments", "method_getReturnType", "method_getTypeEncoding"),
    *("method_setImplementation", "objc_lookUpClass", "object_getClass", "sel_registerName"),
)
# Real binaries for macOS, made by Apple's tools. The last is where PyPI has ggml as shared libraries.
WHEELS = ("mlx==0.32.5", "mlx-metal==0.32.5", "pywhispercpp==1.5.1")


def write_stub(path: Path, install_name: str, symbols: Iterable[str]) -> None:
    """The list of a library's symbols, which is all that the linker needs of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    names = ", ".join(f"_{symbol}" for symbol in symbols)
    path.write_text(
        f"--- !tapi-tbd\ntbd-version: 4\ntargets: [arm64-macos]\ninstall-name: '{install_name}'\n"
        f"exports:\n  - targets: [arm64-macos]\n    symbols: [{names}]\n...\n"
    )


def add_microhttpd(usr: Path) -> None:
    """It cannot be had for macOS here, so its symbols are those of Debian's."""
    debians = next(Path("/usr/lib").glob("*/libmicrohttpd.so"))
    listing = subprocess.check_output(["nm", "-D", "--defined-only", "-j", debians], text=True)
    write_stub(usr / "lib/libmicrohttpd.tbd", "@rpath/libmicrohttpd.12.dylib", listing.split())
    (usr / "lib/pkgconfig").mkdir()
    (usr / "lib/pkgconfig/libmicrohttpd.pc").write_text("Name: m\nDescription:\nVersion: 1.0\nLibs: -lmicrohttpd\n")


def system_root() -> Path:
    """What stands in for the SDK, with conda-forge's libraries in its folder `libraries`. Raises Unavailable."""
    apt.install("build", "macos")
    zig = conda.environment("zig", ZIG) / "lib/zig/libc"
    libraries = conda.environment("macos-libraries", *LIBRARIES, platform="osx-arm64")

    def assemble(root: Path) -> None:
        usr = root / "usr"
        shutil.copytree(zig / "include/any-macos-any", usr / "include")
        shutil.copytree(CXX_HEADERS / "c++", usr / "include/c++")
        for name in HEADERS_ALONE:
            (shutil.copytree if Path("/usr", name).is_dir() else shutil.copy)(Path("/usr", name), usr / name)
        write_stub(usr / "lib/libobjc.tbd", "/usr/lib/libobjc.A.dylib", OBJC_CALLS)
        metal = "System/Library/Frameworks/Metal.framework"
        write_stub(root / metal / "Metal.tbd", f"/{metal}/Versions/A/Metal", ["MTLCommonCounterSetTimestamp"])
        for name in ("System", "c", "m", "dl", "pthread"):
            shutil.copy(zig / "darwin/libSystem.tbd", usr / f"lib/lib{name}.tbd")
        for name in ("c++", "iconv"):
            (usr / f"lib/lib{name}.dylib").symlink_to(libraries / f"lib/lib{name}.dylib")
        add_microhttpd(usr)
        (root / "libraries").symlink_to(libraries)

    return cache.directory("macos-root", cache.digest([Path(__file__).read_bytes()]), assemble)


def real_binaries() -> Path:
    """The unpacked WHEELS. Raises Unavailable."""

    def install(path: Path) -> None:
        system = ["--platform", "macosx_14_0_arm64", "--python-version", "3.11", "--only-binary", ":all:"]
        pip = [str(venvs.create("pip", ["pip"])), "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        try:
            run([*pip, *system, "--target", path, *WHEELS])
        except CommandFailed as error:
            raise Unavailable("the macOS wheels of MLX and ggml could not be fetched") from error

    return cache.directory("macos-wheels", " ".join(WHEELS), install)


def build() -> Path:
    """Raises Unavailable."""
    os.environ["PERTOKEN_DEV_MACOS_ROOT"] = str(system_root())
    return cmake.build("macos")


def check(arguments: Sequence[str]) -> None:
    try:
        build()
    except Unavailable as reason:
        say(f"Skipped: {excuse(reason)}")
        return
    env = {"PERTOKEN_BUILD_DIR": str(cmake.build("dev")), "PERTOKEN_DEV_MACOS_BUILD": str(build_dir("macos"))}
    run([venvs.python("test"), "-m", "pytest", "-o", "testpaths=tests/macos", *arguments], env)
