"""`./dev lint`: formatters, linters and the type checker."""

import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from devkit import apt, bindings, cmake, conda, tidy, venvs
from devkit.paths import ROOT
from devkit.shell import CommandFailed, DevError, run, say

CPP_SUFFIXES = {".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".mm"}
SHELL_SCRIPTS = {ROOT / "dev", ROOT / ".ci/run"}


def project_files(within: Sequence[str]) -> list[Path]:
    """The files that git tracks or would track, under the paths `within` if there are any."""
    paths = [Path(path).resolve() for path in within]
    for path in paths:
        if not (path.exists() and path.is_relative_to(ROOT)):
            raise DevError(f"{path} is not a file or directory of this checkout")
    command: list[str | Path] = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    listing = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE)
    if listing.returncode != 0:
        raise CommandFailed(command, listing.returncode)
    listed = (ROOT / os.fsdecode(name) for name in listing.stdout.split(b"\0"))
    return sorted(path for path in listed if path.is_file() or path.is_symlink())


def is_cpp(path: Path) -> bool:
    return path.suffix in CPP_SUFFIXES


def is_python(path: Path) -> bool:
    return path.suffix in {".py", ".pyi"}


def is_python_source(path: Path) -> bool:
    return is_python(path) and "tests" not in path.relative_to(ROOT).parts


def is_shell(path: Path) -> bool:
    return path.suffix == ".sh" or path in SHELL_SCRIPTS


def is_web(path: Path) -> bool:
    return path.suffix in {".js", ".css"}


def python_tool(*arguments: str | Path) -> None:
    run([venvs.python("lint"), "-m", *arguments])


def clang_format(files: list[Path], fix: bool) -> None:
    run(["clang-format", *(["-i"] if fix else ["--dry-run", "--Werror"]), *files])


def ruff_check(files: list[Path], fix: bool) -> None:
    python_tool("ruff", "check", "--quiet", *(["--fix"] if fix else []), *files)


def ruff_format(files: list[Path], fix: bool) -> None:
    python_tool("ruff", "format", "--quiet", *([] if fix else ["--check"]), *files)


def biome(files: list[Path], fix: bool) -> None:
    program = conda.environment("biome", "biome=2.4.10") / "bin/biome"
    style = ["--indent-style=space", "--line-width=120"]
    run([program, "check", "--error-on-warnings", *style, *(["--write"] if fix else []), *files])


def clang_tidy(files: list[Path], _fix: bool) -> None:
    # Always configured afresh: a stale compilation database would leave new files unchecked.
    build = cmake.configure("units", force=True)
    run(["cmake", "--build", build, "--target", "moe_engine_kernels"])  # the only headers that are generated
    tidy.check(build / "compile_commands.json", files, ROOT)


# Name, the files it applies to, and how to run it. Quickest first.
LINTERS: list[tuple[str, Callable[[Path], bool], Callable[[list[Path], bool], None]]] = [
    ("clang-format", is_cpp, clang_format),
    ("ruff format", is_python, ruff_format),
    ("ruff check", is_python, ruff_check),
    ("biome", is_web, biome),
    ("shellcheck", is_shell, lambda files, _fix: run(["shellcheck", *files])),
    ("rustfmt", bindings.is_rust, bindings.rustfmt),
    ("mix format", bindings.is_elixir, bindings.mix_format),
    ("clippy", bindings.is_rust, bindings.clippy),
    ("mix compile", bindings.is_elixir, bindings.mix_compile),
    ("mypy", is_python_source, lambda files, _fix: python_tool("mypy", *files)),
    ("clang-tidy", is_cpp, clang_tidy),
]


def main(within: Sequence[str], fix: bool) -> None:
    apt.install("build", "test", "lint")
    files = project_files(within)
    failed = []
    for name, applies, linter in LINTERS:
        if chosen := list(filter(applies, files)):
            say(f"{name}: {len(chosen)} files")
            try:
                linter(chosen, fix)
            except CommandFailed as error:
                failed.append(f"{name} (exit status {error.status})")
            except DevError as error:
                failed.append(f"{name} ({error})")
    if failed:
        raise DevError(f"lint failed: {', '.join(failed)}. `./dev lint --fix` mends formatting")
