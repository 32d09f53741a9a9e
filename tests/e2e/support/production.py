"""Engines and sidecars that run in the background of a test, in a folder of segments of their own."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import pytest

from devkit.paths import ROOT
from devkit.serving import OPENER
from support.command import environment, kill_group, run, variables_in

Found = TypeVar("Found")
SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def eventually(look: Callable[[], Found], timeout: float = 60) -> Found:
    """The first result that is true."""
    deadline = time.monotonic() + timeout
    while not (found := look()):
        if time.monotonic() > deadline:
            pytest.fail(f"still {found!r} after {timeout} s")
        time.sleep(0.05)
    return found


def unescaped(value: str) -> str:
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], value)


class Scrape:
    def __init__(self, text: str) -> None:
        self.text = text
        found = [SAMPLE.fullmatch(line) for line in text.split("\n") if line and not line.startswith("#")]
        self.samples = [
            (each[1], {name: unescaped(value) for name, value in LABEL.findall(each[2] or "")}, float(each[3]))
            for each in found
            if each or pytest.fail(f"a line is no sample in:\n{text}")
        ]

    def series(self, name: str, **labels: object) -> list[tuple[dict[str, str], float]]:
        wanted = {(key, str(value)) for key, value in labels.items()}
        return [(has, value) for each, has, value in self.samples if each == name and wanted <= has.items()]

    def total(self, name: str, **labels: object) -> float | None:
        """None if there is no such series."""
        values = [value for _, value in self.series(name, **labels)]
        return sum(values) if values else None


class Engine:
    """programs/scripted_engine.cpp."""

    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process
        self.pid = int(process.stdout.readline())

    def do(self, verb: str, number: int = 0) -> "Engine":
        self.process.stdin.write(f"{verb} {number}\n")
        self.process.stdin.flush()
        assert self.process.stdout.readline() == "done\n"
        return self

    def crash(self) -> None:
        kill_group(self.process)


class Sidecar:
    def __init__(self, process: subprocess.Popen, log: Path) -> None:
        self.process = process
        self._log = log
        found = eventually(lambda: re.search(r"http://(127\.0\.0\.1:(\d+))", self.log) or process.poll() is not None)
        assert found is not True, self.log
        self.address, self.port = found[1], int(found[2])

    @property
    def log(self) -> str:
        return self._log.read_text()

    def get(self, path: str, headers: Mapping[str, str] | None = None, timeout: float = 60):
        return OPENER.open(urllib.request.Request(f"http://{self.address}{path}", None, headers or {}), timeout=timeout)

    def scrape(self) -> Scrape:
        with self.get("/metrics") as response:
            return Scrape(response.read().decode())

    def wait_for(self, name: str, value: float | None, **labels: object) -> Scrape:
        """The first scrape in which the total is `value`."""
        deadline = time.monotonic() + 60
        while (total := (scrape := self.scrape()).total(name, **labels)) != value:
            assert time.monotonic() < deadline, f"{name} {labels} is {total}, not {value}\n{self.log}"
            time.sleep(0.05)
        return scrape

    def stop(self, signal_number: int = signal.SIGTERM) -> int:
        self.process.send_signal(signal_number)
        return self.process.wait(60)


class Machine:
    """It ends whatever it started."""

    def __init__(self, pertoken: Path, engine: Path, cwd: Path) -> None:
        self.pertoken, self.engine_program, self.cwd = pertoken, engine, cwd
        self.folder = Path(tempfile.mkdtemp(prefix="segments-", dir="/dev/shm"))
        # No test may push to a receiver, or through a proxy, that the developer has set up.
        self.env = {name: None for name in os.environ if name.startswith("OTEL_")}
        self.env |= {"PERTOKEN_DIR": self.folder, "no_proxy": "*"}
        self._started: list[subprocess.Popen] = []

    def start(self, command: Sequence[object], env: Mapping[str, object] | None = None, **options) -> subprocess.Popen:
        options = {"cwd": self.cwd, "stdin": subprocess.DEVNULL, "text": True, "start_new_session": True, **options}
        self._started.append(subprocess.Popen([*map(str, command)], env=environment(self.env | (env or {})), **options))
        return self._started[-1]

    def engine(self, model: str = "toy", prefix: Sequence[object] = (), **variables: object) -> Engine:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return Engine(self.start([*prefix, self.engine_program, model], {"PERTOKEN": 1, **variables}, **pipes))

    def sidecar(self, *flags: object, env: Mapping[str, object] | None = None, **options) -> Sidecar:
        log = self.cwd / f"sidecar-{len(self._started)}.log"
        with log.open("w") as stream:
            command = [self.pertoken, "serve", "--listen", "127.0.0.1:0", *flags]
            return Sidecar(self.start(command, env, stderr=stream, **options), log)

    def run(self, *arguments: object, **options) -> subprocess.CompletedProcess:
        return run([self.pertoken, *arguments], cwd=self.cwd, env=self.env | options.pop("env", {}), **options)

    def attaching(self, *flags: object) -> dict[str, object]:
        """The environment of an engine that is to be followed."""
        return self.env | variables_in(self.run("env", *flags))

    def segments(self) -> list[Path]:
        return sorted(self.folder.glob("*.segment"))

    def close(self) -> None:
        for process in self._started:
            if process.poll() is None:
                kill_group(process)
        shutil.rmtree(self.folder)


def build_scripted_engine(build_dir: Path, folder: Path) -> Path:
    source, program = ROOT / "tests/e2e/programs/scripted_engine.cpp", folder / "scripted-engine"
    run(["ccache", "g++", "-std=c++20", f"-I{ROOT}/include", "-c", source, "-o", folder / "engine.o"], check=True)
    run(["g++", folder / "engine.o", build_dir / "lib/libpertoken.a", "-pthread", "-o", program], check=True)
    return program
