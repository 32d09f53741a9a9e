"""`./dev test fuzz`: libFuzzer on the readers of recordings, segments and other tools' traces."""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devkit import cmake
from devkit.paths import ROOT, cache_dir
from devkit.shell import DevError, run, say

# How many inputs the short run tries on each target.
RUNS = {"recording": 2000, "segment": 1500, "trace": 3000}
SOURCES = ROOT / "tests/fuzz"
FLAGS = ("-max_len=8192", "-timeout=60", "-rss_limit_mb=2048", "-malloc_limit_mb=512", "-print_funcs=0")
# The readers' own handler takes this signal when a segment is cut short.
OWN_SIGNALS = "-handle_bus=0"


def fuzz(program: Path, seconds: int | None) -> bool:
    """Whether it found nothing. It starts from generated seeds, and from the inputs that once found a fault."""
    target = program.name.removesuffix("_fuzzer")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        corpus = cache_dir() / "fuzz" / target if seconds else Path(scratch, "corpus")
        corpus.mkdir(parents=True, exist_ok=True)
        run([program, f"--seeds={corpus}"])
        for finding in (SOURCES / "findings").glob(f"{target}-*"):
            shutil.copy(finding, corpus)
        length = [f"-max_total_time={seconds}"] if seconds else [f"-runs={RUNS[target]}", "-seed=1"]
        words = [f"-dict={path}" for path in SOURCES.glob(f"{target}.dict")]
        command = [str(program), *FLAGS, OWN_SIGNALS, *length, *words, f"-artifact_prefix={program}-", str(corpus)]
        env = {**os.environ, "TMPDIR": scratch, "UBSAN_OPTIONS": "print_stacktrace=1"}
        result = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
    lines = result.stderr.splitlines()
    if result.returncode == 0:
        say(f"{target}: {next(line for line in reversed(lines) if 'DONE' in line).expandtabs(1)}")
    else:
        print("\n".join(line[:400] for line in lines[-80:] if not line.startswith("#")), flush=True)
    return result.returncode == 0


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev test fuzz")
    parser.add_argument("--seconds", type=int, help="run each target this long, and keep its corpus for the next time")
    parser.add_argument("--target", choices=RUNS, help="only this one")
    options = parser.parse_args(arguments)
    folder = cmake.build("asan") / "tests/fuzz"
    programs = [folder / f"{target}_fuzzer" for target in RUNS if options.target in (None, target)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda program: fuzz(program, options.seconds), programs))
    if not all(passed):
        raise DevError(
            "a fuzzer found a fault. Its program repeats it, given the file named above. "
            "Once it is fixed, keep that file as tests/fuzz/findings/TARGET-WHAT"
        )
