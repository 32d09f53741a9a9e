"""Ways to make llama.cpp slow, and the finding that each should get. The tests and `./dev bench causes` share them."""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from devkit import engines
from devkit.shell import Unavailable

# Every case runs on two CPUs, whatever the machine has.
CPUS = sorted(os.sched_getaffinity(0))[:2]
HEAVY_SAMPLERS = ("--samplers", "typ_p;top_n_sigma;xtc;top_p;temperature", "--typical", "0.9", "--top-k", "0")
SCHEMA = '{"type":"array","minItems":60,"items":{"type":"object","properties":{"name":{"type":"string"}}}}'


@dataclass(frozen=True)
class Cause:
    name: str
    kind: str | None  # of the top finding; None for a healthy run
    flags: tuple[str, ...] = ()
    phase: str = "decode"
    prompt_words: int = 4
    build: int | str = engines.CURRENT
    cpus: int = 2
    neighbours: int = 0
    quota: float = 0

    def command(self, model: Path, tokens: int) -> list[str]:
        if len(CPUS) < self.cpus:
            raise Unavailable(f"{self.name} needs {self.cpus} CPUs")
        prompt = " ".join(["hello"] * self.prompt_words)
        run = ["-m", str(model), "-p", prompt, "-n", str(tokens), "-t", "2", "-s", "1", "-c", "4096"]
        run += [] if "-j" in self.flags else ["--ignore-eos"]
        return [*pinned(self.cpus), *engines.llama(self.build).completion, *run, *self.flags]


CAUSES = (
    Cause("healthy", None),
    Cause("healthy on one CPU", None, ("-t", "1"), cpus=1),
    Cause("healthy prefill", None, phase="prefill", prompt_words=500),
    Cause("-t 1", "too_few_threads", ("-t", "1")),
    Cause("-t 4", "too_many_threads", ("-t", "4")),
    Cause("-t 8", "too_many_threads", ("-t", "8")),
    Cause("-t 2 on one CPU", "too_many_threads", cpus=1),
    Cause("-t 2 with a quota of 1 CPU", "too_many_threads", quota=1),
    Cause("-t 1 with a quota of 0.5 CPU", "cpu_contention", ("-t", "1"), quota=0.5),
    Cause("a busy process", "cpu_contention", neighbours=1),
    Cause("-t 1 beside a busy process", None, ("-t", "1"), neighbours=1),
    Cause("-t 1 on a shared CPU", "cpu_contention", ("-t", "1"), cpus=1, neighbours=1),
    Cause("an SSE3 build", "instruction_set", build=9222),
    Cause("heavy samplers", "sampling", HEAVY_SAMPLERS),
    Cause("a JSON schema", "sampling", ("-j", SCHEMA)),
    Cause("500-token context", "attention", prompt_words=500),
    Cause("500-token context, SSE3 build", "attention", prompt_words=500, build=9222),
    Cause("prefill with -fa off", "attention", ("-fa", "off"), "prefill", 1500),
    Cause("prefill with a q8_0 cache", "attention", ("-ctk", "q8_0", "-ctv", "q8_0"), "prefill", 500),
    Cause("prefill with -ub 8", "small_batches", ("-ub", "8"), "prefill", 500),
    Cause("prefill with -tb 1", "too_few_threads", ("-tb", "1"), "prefill", 500),
)


def named(name: str) -> Cause:
    return next(cause for cause in CAUSES if cause.name == name)


def pinned(cpus: int) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, CPUS[:cpus]))]


@contextlib.contextmanager
def busy_processes(count: int, cpus: int = 2) -> Iterator[None]:
    """They go by the name sha256sum."""
    started = [subprocess.Popen([*pinned(cpus), "sha256sum", "/dev/zero"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in started:
            process.kill()
            process.wait()


@contextlib.contextmanager
def cpu_quota(cpus: float) -> Iterator[list[str]]:
    """A prefix that runs a command in a cgroup of its own, below this process's. Raises Unavailable."""
    if not cpus:
        yield []
        return
    groups = Path("/proc/self/cgroup").read_text()
    old = re.search(r"^\d+:(?:\w+,)*cpu(?:,\w+)*:(.*)$", groups, re.M)
    parent = f"cpu{old[1]}" if old else groups.strip().rpartition("::/")[2]
    folder = Path("/sys/fs/cgroup", parent, f"pertoken-test-{os.getpid()}")
    try:
        try:
            folder.mkdir()
            (folder / ("cpu.cfs_quota_us" if old else "cpu.max")).write_text(str(int(cpus * 100_000)))
        except OSError as error:
            raise Unavailable(f"no cgroup with a quota can be made here: {error}") from error
        yield ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', str(folder)]
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()


def own_rate(log: str, phase: str) -> float:
    """Tokens a second by llama.cpp's own clocks."""

    def figures(label: str) -> tuple[float, int]:
        found = re.search(label + r" time = +([\d.]+) ms(?: / +(\d+))?", log)
        if not found:
            raise ValueError(f"llama.cpp printed no {label} time:\n{log[-2000:]}")
        return float(found[1]), int(found[2] or 0)

    ms, tokens = figures("prompt eval" if phase == "prefill" else "  eval")
    return 1000 * tokens / (ms + (figures("sampling")[0] if phase == "decode" else 0))
