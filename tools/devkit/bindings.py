"""The Rust and Elixir bindings: their toolchains, tests and linters."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from devkit import apt
from devkit.cmake import CCACHE_ENV
from devkit.paths import ROOT, build_dir
from devkit.shell import run

RUST = ROOT / "bindings/rust"
ELIXIR = ROOT / "bindings/elixir"
DEBIANS_CRATES = """
source.crates-io.replace-with = "debian"
source.debian.directory = "/usr/share/cargo/registry"
"""


def compiler_env() -> dict[str, str]:
    """Every build of a binding compiles the runtime with the same flags, so ccache makes all but the first quick."""
    return {"CXX": f"ccache {os.environ.get('CXX', 'c++')}", **CCACHE_ENV}


def works(*command: str) -> bool:
    return shutil.which(command[0]) is not None and subprocess.run(command, capture_output=True).returncode == 0


def cargo_home() -> Path:
    """One whose crates are Debian's."""
    apt.install("crates")
    home = build_dir("cargo-home")
    home.mkdir(parents=True, exist_ok=True)
    (home / "config.toml").write_text(DEBIANS_CRATES)
    return home


def rust_env() -> dict[str, str]:
    """The environment for cargo: the one on PATH if it has clippy and rustfmt, or else Debian's."""
    env = {"CARGO_TARGET_DIR": str(build_dir("rust")), "CARGO_HOME": str(cargo_home()), **compiler_env()}
    if works("cargo", "clippy", "--version") and works("cargo", "fmt", "--version"):
        return env
    apt.install("rust")
    return {**env, "PATH": f"/usr/bin:{os.environ['PATH']}"}


def elixir_env() -> dict[str, str]:
    """The environment for mix: the one on PATH, or else Debian's."""
    if shutil.which("mix") in {None, "/usr/bin/mix", "/bin/mix"}:
        apt.install("elixir")
    return {
        "MIX_BUILD_ROOT": str(build_dir("elixir")),
        # Tests move processes between schedulers, however few cores there are. Idle ones should not spin.
        "ELIXIR_ERL_OPTIONS": "+S 4:4 +sbwt none +sbwtdcpu none +sbwtdio none +fnu",
        **compiler_env(),
    }


def test_rust(arguments: Sequence[str]) -> None:
    run(["cargo", "test", "--offline", "--all-features", *arguments], rust_env(), cwd=RUST)


def test_elixir(arguments: Sequence[str]) -> None:
    run(["mix", "test", "--warnings-as-errors", *arguments], elixir_env(), cwd=ELIXIR)


def is_rust(path: Path) -> bool:
    return path.is_relative_to(RUST)


def is_elixir(path: Path) -> bool:
    return path.is_relative_to(ELIXIR)


def rustfmt(_files: list[Path], fix: bool) -> None:
    run(["cargo", "fmt", *([] if fix else ["--check"])], rust_env(), cwd=RUST)


def clippy(_files: list[Path], _fix: bool) -> None:
    env = {**rust_env(), "RUSTDOCFLAGS": "-D warnings"}
    run(
        ["cargo", "clippy", "--offline", "--quiet", "--all-targets", "--all-features", "--", "-D", "warnings"],
        env,
        cwd=RUST,
    )
    run(["cargo", "doc", "--offline", "--quiet"], env, cwd=RUST)


def mix_format(_files: list[Path], fix: bool) -> None:
    run(["mix", "format", *([] if fix else ["--check-formatted"])], elixir_env(), cwd=ELIXIR)


def mix_compile(_files: list[Path], _fix: bool) -> None:
    run(["mix", "compile", "--force", "--warnings-as-errors"], elixir_env(), cwd=ELIXIR)
