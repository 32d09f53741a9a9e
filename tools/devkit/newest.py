"""`./dev newest`: runs the tests of each engine on its newest release, in place of the pinned one."""

import datetime
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from devkit import apt, cmake, conda, engines, llama_source, python, venvs
from devkit.paths import build_dir
from devkit.shell import CommandFailed, DevError, Unavailable, run, say

Found = tuple[str, Path]  # a version, and the folder of its programs


@dataclass(frozen=True)
class Engine:
    find: Callable[[], Found]
    variable: str  # as engines.instead() takes it
    tests: str  # for pytest's -k


def newest_on_pypi(package: str) -> str:
    listing = subprocess.run(
        [venvs.create("pip", ["pip"]), "-m", "pip", "index", "versions", package], capture_output=True, text=True
    )
    if listing.returncode != 0:
        raise Unavailable(f"pip found no version of {package}")
    return listing.stdout.partition("(")[2].partition(")")[0]


def from_source(pinned: llama_source.Source) -> Found:
    source = replace(pinned, version=newest_on_pypi(pinned.package))
    return source.name, llama_source.built(source, llama_source.NATIVE)


def from_conda(package: str, build: str = "") -> Found:
    prefix = conda.environment(f"newest-{package}", package + build, renewed=str(datetime.date.today()))
    installed = next(prefix.glob(f"conda-meta/{package}-[0-9]*.json"))
    return installed.stem, prefix / "bin"


def python_binding() -> Found:
    version = newest_on_pypi("llama-cpp-python")
    return f"llama-cpp-python-{version}", engines.llama_cpp_python(version).parent


LLAMA_TESTS = "current and not llama_cpp_python"
ENGINES = {
    "llama.cpp": Engine(lambda: from_source(llama_source.RELEASE), "LLAMA", LLAMA_TESTS),
    "llama.cpp-nightly": Engine(lambda: from_source(llama_source.NIGHTLY), "LLAMA", LLAMA_TESTS),
    "llama-cpp-python": Engine(python_binding, "PYTHON", "newest_binding"),
    "ollama": Engine(lambda: from_conda("ollama", "=*=cpu*"), "OLLAMA", "test_ollama"),
    "whisper.cpp": Engine(lambda: from_conda("whisper.cpp"), "WHISPER", "whisper"),
}


def outcome(engine: Engine) -> tuple[bool, str]:
    version, folder = engine.find()
    results = build_dir("dev") / "newest.xml"
    results.unlink(missing_ok=True)
    env = {f"PERTOKEN_DEV_{engine.variable}": str(folder), "PERTOKEN_BUILD_DIR": str(build_dir("dev")), "CI": "true"}
    try:
        run([venvs.python("test"), "-m", "pytest", "-q", "-k", engine.tests, f"--junit-xml={results}"], env)
    except CommandFailed:
        cases = ElementTree.parse(results).iter("testcase")
        broken = [case.get("name") for case in cases if any(each.tag in {"failure", "error"} for each in case)]
        return False, f"{version} broke:" + "".join(f"\n    {name}" for name in broken)
    return True, f"{version} works"


def python_engines() -> tuple[bool, str]:
    try:
        python.test_engines(["-q"], newest=True)
    except CommandFailed:
        return False, "the newest transformers, MLX or mlx-lm broke the tests named above"
    return True, "the newest transformers, MLX and mlx-lm work"


TRIALS = {name: partial(outcome, engine) for name, engine in ENGINES.items()} | {"python": partial(python_engines)}


def main(names: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in TRIALS]:
        raise DevError(f"no engine is named {', '.join(unknown)}. Choose from: {', '.join(TRIALS)}")
    apt.install("build", "test")
    cmake.build("dev")
    outcomes = {}
    for name in names or TRIALS:
        say(f"Trying the newest {name}")
        try:
            outcomes[name] = TRIALS[name]()
        except Unavailable as reason:
            outcomes[name] = False, f"not tried: {reason}"
    for name, (_, text) in outcomes.items():
        print(f"{name:<19}{text}")
    if failed := [name for name, (works, _) in outcomes.items() if not works]:
        raise DevError(f"not known to work: {', '.join(failed)}")
