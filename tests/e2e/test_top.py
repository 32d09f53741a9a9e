"""`pertoken top`, in a real terminal and into a pipe."""

import os
import re
import shlex
import signal
import subprocess
import time

import pytest

from support.command import run
from support.production import eventually

UNTIL_STOPPED = "until grep -q '^State:.T' /proc/$!/status; do sleep 0.05; done"


class Tmux:
    """A shell in a terminal of 120 by 40, on a tmux server of its own."""

    def __init__(self, machine) -> None:
        self._command = ["tmux", "-u", "-f", "/dev/null", "-S", machine.folder / "tmux"]
        self._env = machine.env | {"TMUX": None, "NO_COLOR": None, "LC_ALL": "C.UTF-8"}
        self("new-session", "-d", "-x", 120, "-y", 40, "env -u ENV PS1=ready: sh -i")

    def __call__(self, *arguments: object) -> str:
        return run([*self._command, *arguments], env=self._env, check=True).stdout

    def type(self, line: str) -> None:
        self("send-keys", line, "Enter")

    def wait_for(self, pattern: str) -> str:
        return eventually(lambda: re.search(pattern, screen := self("capture-pane", "-p"), re.DOTALL) and screen)

    def wait_until_restored(self, number: int) -> None:
        eventually(lambda: self("display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}") == "0 1 1\n")
        self.type(f'[ "$(stty -g)" = "$before" ] && echo restored $(({number}))')
        self.wait_for(f"restored {number}")


@pytest.fixture
def tmux(machine):
    terminal = Tmux(machine)
    yield terminal
    terminal("kill-server")


def test_it_shows_an_engine_follows_the_size_and_restores_the_terminal(machine, tmux):
    top = f"{machine.pertoken} top --interval 200ms"
    tmux.wait_for("ready:")
    tmux.type(f"before=$(stty -g); {top}")
    tmux.wait_for("No engine shares")
    engine = machine.engine("toy\x1b[2J", PERTOKEN_SERVICE="chat").do("forever", 5)
    screen = tmux.wait_for(r"p99 +ledger.*█.*tokens/s.*verdict.*matmul.*reading +[1-9]")
    assert re.search(rf"chat +{engine.pid} +toy\\x1b\[2J +\d", screen)

    tmux("resize-window", "-x", 64, "-y", 8)
    assert "arrows scroll" in tmux.wait_for(r"^pertoken top.*engine +pid +tokens/s +p50 +ledger +bound")
    tmux("send-keys", *["Down"] * 30)
    tmux.wait_for(r"^pertoken top.*reading")
    tmux("resize-window", "-x", 120, "-y", 40)
    tmux.wait_for("p99 +ledger")

    tmux("send-keys", "C-z")
    tmux.wait_until_restored(1)
    tmux.type("fg")
    engine.crash()
    tmux.wait_for(r"chat +\d+ .* ended")
    tmux("send-keys", "q")
    tmux.wait_until_restored(2)
    tmux.type(top)
    tmux.wait_for("q quits")
    tmux("send-keys", "C-c")
    tmux.wait_until_restored(3)


def test_from_the_background_it_restores_the_terminal_and_can_be_killed(machine, tmux):
    top = f"{machine.pertoken} top --interval 200ms"
    tmux.wait_for("ready:")
    # The modes differ while it starts, as they do under a shell's line editor.
    tmux.type(f"before=$(stty -g); stty -icrnl; {top} & {UNTIL_STOPPED}; stty icrnl; fg")
    tmux.wait_for("q quits")
    tmux("send-keys", "q")
    tmux.wait_until_restored(1)

    tmux.type(f"{top} & {UNTIL_STOPPED}; echo stopped $!")
    pid = int(re.search(r"stopped (\d+)", tmux.wait_for(r"stopped \d+\n"))[1])
    os.kill(pid, signal.SIGTERM)
    os.kill(pid, signal.SIGCONT)
    eventually(lambda: run(["grep", "-qs", "^State:.[RSTD]", f"/proc/{pid}/status"]).returncode != 0)
    tmux.wait_until_restored(2)


def test_into_a_pipe_it_prints_plain_lines(machine):
    engine = machine.engine('a "b"\n').do("forever", 5)
    machine.engine("other")
    command = [machine.pertoken, "top", "--interval", "200ms", "--pid", engine.pid]
    top = machine.start(command, stdout=subprocess.PIPE)
    lines = (dict(pair.split("=", 1) for pair in shlex.split(line)) for line in top.stdout)
    fields = next(each for each in lines if "top_op" in each and float(each["tokens_per_second"]) > 0)
    assert (fields["pid"], fields["top_op"], fields["phase"]) == (str(engine.pid), "matmul", "decode")
    assert fields["model"].startswith('a "b"\\')
    assert float(fields["p50_ms"]) >= 5
    assert {"bound", "op", "read_bytes_per_second"} <= fields.keys()
    top.stdout.close()
    top.wait(60)


def test_an_engine_inside_a_long_step_is_not_idle(machine):
    machine.engine().do("open")
    assert " state=busy " in machine.run("top", "--interval", "50ms", "--count", 1, check=True).stdout


def test_steps_from_before_it_started_do_not_make_an_engine_busy(machine):
    machine.engine().do("steps", 5)
    # Longer than top holds a step back.
    time.sleep(1.1)
    line = machine.run("top", "--interval", "50ms", "--count", 1, check=True).stdout
    assert (" state=idle " in line, "p50_ms" in line) == (True, False)


def test_a_pid_that_is_no_engine_is_named(machine):
    machine.engine()
    result = machine.run("top", "--interval", "10ms", "--count", 1, "--pid", 1, check=True)
    assert (result.stdout, "No engine with pid 1 shares" in result.stderr) == ("", True)


def test_an_engine_that_tells_no_tokens_has_an_unknown_rate(machine):
    machine.engine()
    top = machine.start([machine.pertoken, "top", "--interval", "100ms"], stdout=subprocess.PIPE)
    assert " tokens_per_second=unknown " in next(line for line in top.stdout if "pid=" in line)
