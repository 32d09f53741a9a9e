"""Running the scenes of tests/e2e/stress, with pertoken and without."""

import contextlib
import struct
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from support.command import Program, environment, kill_group, run
from support.profiling import losses, report_of

EXIT_STATUS = 42


@dataclass(frozen=True)
class Outcome:
    report: dict
    begun: int
    """The steps that the program itself counted, in all its processes."""
    ended: int

    def total(self, name: str, key: str = "value") -> int:
        return sum(metric[key] for metric in self.report["metrics"] if metric["name"] == name)

    def kept(self, key: str = "timed_steps") -> int:
        return sum(phase[key] for lane in self.report["lanes"] for phase in lane["phases"].values())

    @property
    def losses(self) -> dict:
        return losses(self.report)


@dataclass(frozen=True)
class Host:
    """The host with one of its engines."""

    pertoken: Program
    programs: Path
    engine: str
    env: dict

    @property
    def path(self) -> Path:
        return self.programs / f"stress_{self.engine}"

    @property
    def recorded(self) -> list:
        """What goes before a command to record it."""
        return [self.pertoken.path, "run", "-o", "run.ptk", "--"]

    def alone(self, *scene, env=None, **options) -> str:
        """What the scene prints with no pertoken in the process."""
        program = self.path if self.engine == "ggml" else self.programs / "stress_alone"
        result = run([program, *scene], cwd=self.pertoken.cwd, env={**self.env, **(env or {})}, **options)
        assert result.returncode == EXIT_STATUS, result.stderr
        (self.pertoken.cwd / "tally").unlink()
        return result.stdout

    def play(self, *scene, prefix=(), env=None, expected: str | None = None) -> Outcome:
        """Records the scene, and checks that it behaves as it does alone."""
        expected = expected or self.alone(*scene, env=env)
        command = [*prefix, *self.recorded, self.path, *scene]
        result = run(command, cwd=self.pertoken.cwd, env={**self.env, **(env or {})}, timeout=60)
        assert (result.returncode, result.stdout) == (EXIT_STATUS, expected), result.stderr
        return self.outcome()

    @contextlib.contextmanager
    def started(self, *scene, env=None) -> Iterator[subprocess.Popen]:
        with subprocess.Popen(
            [*self.recorded, self.path, *scene],
            cwd=self.pertoken.cwd,
            env=environment({**self.env, **(env or {})}),
            text=True,
            start_new_session=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        ) as process:
            try:
                yield process
            finally:
                kill_group(process)

    def outcome(self, recording: str = "run.ptk") -> Outcome:
        tally = struct.unpack("2Q", (self.pertoken.cwd / "tally").read_bytes())
        return Outcome(report_of(self.pertoken, recording), *tally)


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
