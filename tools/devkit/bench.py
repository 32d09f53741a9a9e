"""`./dev bench`: runs `benchmarks/bench_<name>.py`."""

from collections.abc import Sequence

from devkit import apt, cmake, venvs
from devkit.paths import ROOT, TOOLS
from devkit.shell import CommandFailed, DevError, run, say


def main(names: Sequence[str]) -> None:
    scripts = {path.stem.removeprefix("bench_"): path for path in sorted(ROOT.glob("benchmarks/bench_*.py"))}
    if unknown := [name for name in names if name not in scripts]:
        raise DevError(f"no benchmark is named {', '.join(unknown)}. Choose from: {', '.join(scripts)}")
    apt.install("build", "test", "test-all", "bench")
    python = venvs.python("test")
    env = {"PERTOKEN_BUILD_DIR": str(cmake.build("bench")), "PYTHONPATH": str(TOOLS)}
    failed = []
    for name in names or scripts:
        say(f"Benchmark {name}")
        try:
            run([python, scripts[name]], env)
        except CommandFailed:
            failed.append(name)
    if failed:
        raise DevError(f"benchmarks failed: {', '.join(failed)}")
