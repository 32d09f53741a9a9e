"""`pertoken run` leaves its program as it would be alone, and never fails in silence."""

import json
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from devkit.paths import ROOT
from support.command import kill_group, run
from support.profiling import losses, profile, report_of


@pytest.fixture(scope="module")
def stepper(build_dir, tmp_path_factory) -> Path:
    path = tmp_path_factory.mktemp("programs") / "stepper"
    source = Path(__file__).parent / "programs/stepper.c"
    run(["cc", "-std=c11", f"-I{ROOT}/include", source, build_dir / "lib/libpertoken.a", "-o", path], check=True)
    return path


@pytest.fixture
def start(pertoken, tmp_path):
    """Starts a run in a process group of its own, and returns once the program has printed a line."""
    started = []

    def start_run(*command):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        words = [pertoken.path, "run", "-o", "run.ptk", "--", *map(str, command)]
        started.append(subprocess.Popen(words, cwd=tmp_path, text=True, process_group=0, **pipes))
        assert started[-1].stdout.readline()
        return started[-1]

    yield start_run
    for process in started:
        kill_group(process)
        process.communicate()


def program_of(process) -> int:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == process.pid:
                return int(stat.parent.name)
        except OSError:
            continue
    pytest.fail("the run has no child")


def flat(text: str) -> str:
    return " ".join(text.split())


def test_streams_arguments_and_exit_code_pass_through(pertoken):
    script = 'cat; printf "<%s>" "$@"; echo oops >&2; exit 42'
    result = pertoken("run", "sh", "-c", script, "sh", "--json", "", "[a,b]", "--", "++", input="typed\n")
    assert (result.returncode, result.stdout) == (42, "typed\n<--json><><[a,b]><--><++>")
    assert result.stderr.startswith("oops\n")


def test_the_program_inherits_the_same_signal_state_and_descriptors(pertoken):
    look = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
    script = "import os, signal, sys; signal.signal(signal.SIGCHLD, signal.SIG_IGN); "
    script += (
        "signal.signal(signal.SIGHUP, signal.SIG_IGN); signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1]); "
    )
    script += "os.close(0); os.execvp(sys.argv[1], sys.argv[1:])"
    for command in (part.replace("'", "").split() for part in look.split("; ")):
        alone = run([sys.executable, "-c", script, *command])
        assert (
            run([sys.executable, "-c", script, pertoken.path, "run", "--no-record", "--", *command]).stdout
            == alone.stdout
        )


def test_a_fatal_signal_is_passed_on_after_the_report(pertoken, stepper):
    result = pertoken("run", "--", "sh", "-c", f"{stepper} 3; kill -SEGV $$")
    assert result.returncode == -signal.SIGSEGV
    assert "3 steps" in result.stderr


COUNT_INTERRUPTS = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", os.isatty(0) and os.tcgetpgrp(0) == os.getpgrp(), flush=True)
count = 0
while signal.sigtimedwait([signal.SIGINT], 0.4 if count else 60):
    count += 1
sys.exit(count)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_to_the_run_or_its_group_reaches_the_program_once(start, send):
    process = start(sys.executable, "-c", COUNT_INTERRUPTS)
    send(process.pid, signal.SIGINT)
    assert process.wait(60) == 1


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGRTMIN + 3, signal.SIGPROF])
def test_a_rare_signal_is_the_programs_to_handle_too(start, send, number):
    process = start(sys.executable, "-c", COUNT_INTERRUPTS.replace("signal.SIGINT", str(int(number))))
    send(process.pid, number)
    assert process.wait(60) == 1


@pytest.mark.parametrize("number", [3, 1000])
def test_a_pipe_that_the_program_closes_is_closed(pertoken, number):
    reading, writing = os.pipe()
    inner = f"exec {number}>&-; cat"
    outer = f'exec {number}>&1 >/dev/null; exec "$@"'
    command = ["bash", "-c", outer, "bash", pertoken.path, "run", "--no-record", "--", "bash", "-c", inner]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=writing, stderr=subprocess.DEVNULL) as process:
        os.close(writing)
        closed = select.select([reading], [], [], 30)[0]
        os.close(reading)
        assert (bool(closed), process.poll()) == (True, None)


def test_ctrl_c_on_a_terminal_interrupts_once_and_still_gives_a_report(pertoken, stepper):
    pid, terminal = pty.fork()
    if pid == 0:
        script = f'{stepper} 5 >/dev/null; exec "$@"'
        command = [
            pertoken.path,
            "run",
            "--no-record",
            "--",
            "sh",
            "-c",
            script,
            "sh",
            sys.executable,
            "-c",
            COUNT_INTERRUPTS,
        ]
        os.execve(pertoken.path, command, {"PATH": os.environ["PATH"], "TERM": "xterm"})
    with os.fdopen(terminal, "r+b", buffering=0) as screen:
        assert screen.readline().strip() == b"ready True"
        screen.write(b"\x03")
        shown = b""
        while b"verdict" not in shown:
            shown += screen.readline()
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 1
    assert b"5 steps" in shown
    assert b"\x1b[1m" in shown


def test_the_run_stops_and_goes_on_with_its_program(start, stepper):
    process = start(stepper, 1, "wait")
    os.killpg(process.pid, signal.SIGTSTP)
    assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
    os.killpg(process.pid, signal.SIGCONT)
    process.communicate("", timeout=60)
    assert process.returncode == 0


def test_after_kill_9_every_finished_step_is_recorded(pertoken, start, stepper):
    process = start(stepper, 1000, "wait")
    os.kill(program_of(process), signal.SIGKILL)
    assert process.wait(60) == -signal.SIGKILL
    assert report_of(pertoken, "run.ptk")["phases"]["decode"]["timed_steps"] == 1000


def test_the_recording_is_written_as_the_run_goes_and_the_program_outlives_the_collector(
    pertoken, start, stepper, monkeypatch, tmp_path
):
    monkeypatch.setenv("PERTOKEN_DIR", str(tmp_path))
    process = start("sh", "-c", f"{stepper} 100 wait; echo survived")
    deadline = time.monotonic() + 60
    while not (report := report_of(pertoken, "run.ptk"))["phases"]:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert "still being written" in report["notes"][-1]
    process.kill()
    assert process.communicate("", timeout=60)[0] == "survived\n"


def test_a_process_tree_is_one_recording_and_leaves_no_files(pertoken, stepper, tmp_path):
    folder = tmp_path / "segments"
    _, report = profile(
        pertoken, "sh", "-c", f"{stepper} 2 & cd /; {stepper} 3; wait", env={"PERTOKEN_DIR": "segments"}
    )
    assert sorted(lane["phases"]["decode"]["steps"] for lane in report["lanes"]) == [2, 3]
    assert list(folder.iterdir()) == []


def test_nested_runs_both_see_the_program(pertoken, stepper):
    _, outer = profile(pertoken, pertoken.path, "run", "-o", "inner.ptk", "--", stepper, 4)
    assert outer["phases"]["decode"]["steps"] == report_of(pertoken, "inner.ptk")["phases"]["decode"]["steps"] == 4


def test_the_fallback_clock_gives_the_same_steps(pertoken, stepper):
    _, report = profile(pertoken, stepper, 50, env={"PERTOKEN_CLOCK": "monotonic"})
    assert (report["phases"]["decode"]["ops"][0]["count"], losses(report)) == (50, {})


def test_a_recording_is_replaced_only_when_it_is_named(pertoken, stepper, tmp_path):
    for steps in (1, 2):
        pertoken("run", "--", stepper, steps, check=True)
    assert pertoken("run", "-o", "pertoken.ptk", "--", "no-such-program").returncode == 2
    pertoken("run", "--no-record", "--", stepper, 9, check=True)
    steps = {path.name: report_of(pertoken, path)["phases"]["decode"]["steps"] for path in tmp_path.iterdir()}
    assert steps == {"pertoken.ptk": 1, "pertoken-2.ptk": 2}
    pertoken("run", "-o", "pertoken.ptk", "--", stepper, 3, check=True)
    assert report_of(pertoken, "pertoken.ptk")["phases"]["decode"]["steps"] == 3


def test_a_run_that_cannot_start_leaves_no_recording(pertoken, tmp_path):
    (tmp_path / "script").write_text("#!/no/such/interpreter\n")
    (tmp_path / "script").chmod(0o700)
    assert "interpreter is missing" in pertoken("run", "--", "./script").stderr
    full = run(["sh", "-c", 'ulimit -f 0; trap "" XFSZ; exec "$@"', "sh", pertoken.path, "run", "true"], cwd=tmp_path)
    assert "cannot write pertoken.ptk" in full.stderr
    assert not list(tmp_path.glob("*.ptk"))


def test_names_stay_text(pertoken, stepper):
    name = '="a\\b"\n</script>é\x1b[31m'
    result, report = profile(pertoken, stepper, 1, env={"NAME": name})
    assert report["lanes"][0]["model"] == report["phases"]["decode"]["ops"][0]["name"] == name
    assert "\x1b" not in result.stderr + pertoken("report", "run.ptk", "--step", 0, check=True).stdout
    assert r"\n</script>é\x1b[31m" in result.stderr


def test_before_the_first_step_the_json_is_valid(pertoken, stepper):
    report = json.loads(pertoken("run", "--no-record", "--json", "--", stepper, 0, check=True).stderr)
    assert (report["schema"], report["phases"], report["lanes"], losses(report)) == (1, {}, [], {})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--", "no-such-program"], "no-such-program: it was not found on PATH"),
        (["run", "--", "/etc/passwd"], "Permission denied"),
        (["run", "-o", "missing/run.ptk", "--", "echo", "ran"], "cannot write missing/run.ptk"),
        (["run", "-o", "/dev/full", "--", "echo", "ran"], "No space left"),
        (["run", "--every", "0", "--", "echo", "ran"], "--every takes a whole number from 1"),
        (["run", "-o", "x", "--no-record", "--", "echo", "ran"], "excludes"),
        (["run"], "no program was given"),
        (["report", "missing.ptk"], "cannot read missing.ptk"),
        (["report", "."], "holds no recording or trace"),
        (["report", "x", "--range", "5:2"], "ends before it begins"),
        (["frobnicate"], "no command 'frobnicate'"),
    ],
)
def test_a_mistake_is_named_and_runs_nothing(pertoken, arguments, cause):
    result = pertoken(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_disk_that_fills_up_harms_neither_the_program_nor_the_report(pertoken, stepper):
    # The limit is the collector's alone: the program lifts it again.
    inner = f"ulimit -S -f unlimited; exec {stepper} 20000"
    result = run(
        ["sh", "-c", 'ulimit -S -f 1; exec "$@"', "sh", pertoken.path, "run", "--", "sh", "-c", inner], cwd=pertoken.cwd
    )
    assert (result.returncode, result.stdout) == (0, "done\n")
    assert "20000 steps" in result.stderr
    assert "cannot write pertoken.ptk: File too large" in result.stderr
    assert "cut off" in report_of(pertoken, "pertoken.ptk")["notes"][-1]


def test_a_segment_that_cannot_be_made_is_explained(pertoken, stepper):
    result = pertoken("run", "--", "sh", "-c", f"ulimit -f 1; exec {stepper} 5", check=True)
    assert "could not share its telemetry" in flat(result.stderr)


@pytest.fixture
def with_little_room(pertoken, llama, model, small_tmpfs, tmp_path):
    """Profiles llama.cpp with a tmpfs of the given size as its segment folder."""

    def profile_in(size: str) -> dict:
        engine = [*llama().completion, "-m", model("tiny"), "-p", "a", "-n", 4, "--ignore-eos"]
        command = [*small_tmpfs(size), pertoken.path, "run", "-o", "run.ptk", "--", *engine]
        run(command, cwd=tmp_path, env={"PERTOKEN_DIR": "shm"}, check=True)
        return report_of(pertoken, "run.ptk")

    return profile_in


def test_a_ring_leaves_room_for_the_names(with_little_room):
    report = with_little_room("3m")
    assert not losses(report)
    assert "MUL_MAT" in [op["name"] for op in report["phases"]["decode"]["ops"]]


def test_a_folder_with_no_room_for_a_ring_is_explained(with_little_room):
    report = with_little_room("64k")
    assert "PERTOKEN_DIR" in report["notes"][0]
    assert list(losses(report)) == ["segment_full"]


@pytest.mark.parametrize(
    ("flags", "text", "wrapper", "cause"),
    [
        ([], "hello", [], "ran no engine that pertoken knows"),
        (["-static"], "hello", [], "is statically linked"),
        ([], "GGML_ASSERT(%s) failed", [], "has ggml linked in statically"),
        ([], "GGML_ASSERT(%s) failed", ["env"], "program has ggml linked in statically"),
    ],
)
def test_an_empty_run_says_why(pertoken, tmp_path, flags, text, wrapper, cause):
    source = f'int puts(const char*); int main() {{ puts("{text}"); }}'
    run(["cc", "-xc", "-", *flags, "-o", tmp_path / "program"], input=source, check=True)
    result = pertoken("run", "--", *wrapper, "./program", check=True)
    assert cause in flat(result.stderr)
    assert not list(tmp_path.glob("*.ptk"))


def test_an_installation_can_be_moved_even_to_a_path_with_a_space(build_dir, llama, model, tmp_path):
    run(["cmake", "--install", build_dir, "--prefix", tmp_path / "first"], check=True)
    moved = Path(shutil.move(tmp_path / "first", tmp_path / "moved here"))
    command = [moved / "bin/pertoken", "run", "--json", "--no-record", "--", "sh", "-c", '"$@" 2>/dev/null', "sh"]
    result = run([*command, *llama().completion, "-m", model("tiny"), "-p", "a", "-n", 4, "--ignore-eos"], check=True)
    assert json.loads(result.stderr)["phases"]["decode"]["steps"] == 3


def test_a_program_with_address_sanitizer_runs_though_a_wrapper_replaces_its_options(pertoken, tmp_path):
    run(["gcc", "-fsanitize=address", "-xc", "-", "-o", tmp_path / "checked"], input="int main() {}", check=True)
    result = pertoken("run", "--no-record", "--", "env", "ASAN_OPTIONS=detect_leaks=0", "./checked")
    assert result.returncode == 0, result.stderr
