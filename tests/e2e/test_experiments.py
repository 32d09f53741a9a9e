"""pertoken tune and diff --run. Slowdowns are made so large that a busy machine cannot hide them."""

import contextlib
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from devkit import causes, engines
from support.command import run
from support.schema import parsed


def processes_with(word: str) -> list[str]:
    """Those whose command lines match."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += [path.parent.name] if re.search(word, path.read_text(errors="replace").replace("\0", " ")) else []
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_diff_runs_both_commands_until_a_gate_fails_or_passes(pertoken, paced_engine, tmp_path):
    quick, slow = (f"{paced_engine} 10 {us} 0" for us in (1000, 8000))
    done = pertoken("diff", "--run", quick, "--vs", slow, "--max-regression", "5%", "--json", "--html", "page.html")
    diff = parsed("diff", done.stdout)
    assert (done.returncode, diff["failed"], diff["alternated"]) == (1, True, True)
    assert len(diff["pairs"]) >= 3
    assert str(paced_engine.parent) not in done.stdout + (tmp_path / "page.html").read_text()
    assert "passed" in pertoken("diff", "--run", slow, "--vs", quick, "--max-regression", "5%", check=True).stdout


def test_a_gate_with_too_few_pairs_is_undecided(pertoken, paced_engine):
    # The fifth run never ends.
    command = f"echo >> runs; test $(wc -l < runs) -lt 5 || sleep 100; {paced_engine} 4 100 0"
    done = pertoken("diff", "--run", command, "--vs", command, "--max-regression", "5%", "--budget", "4s")
    assert done.returncode == 3
    assert "undecided decode" in done.stdout


def test_no_process_outlives_a_trial_even_in_a_session_of_its_own(pertoken):
    marker = f"sleep 9{os.getpid()}"
    done = pertoken("diff", "--run", f"(setsid {marker} &); {marker}", "--vs", "true", "--budget", "1s")
    assert (done.returncode, processes_with(marker)) == (3, [])
    assert "undecided" in done.stderr


def test_a_trial_ends_when_pertoken_is_killed(pertoken):
    marker = f"sleep 8{os.getpid()}"
    with subprocess.Popen([pertoken.path, "diff", "--run", f"{marker}; true", "--vs", "true"]) as process:
        wait_until(lambda: processes_with(f"^{marker}"))
        process.kill()
    wait_until(lambda: not processes_with(marker))


def test_a_child_that_the_shell_handed_down_is_left_alone(pertoken, paced_engine, tmp_path):
    command = shlex.join(
        [str(pertoken.path), "diff", "--run", f"{paced_engine} 4 100 0", "--vs", f"{paced_engine} 4 9000 0"]
    )
    assert "slower" in run(["bash", "-c", f"exec {command} > >(cat)"], cwd=tmp_path, check=True).stdout


@pytest.fixture
def crowded(llama, model):
    """Sixteen threads on one CPU."""

    def command(program=None, build=engines.CURRENT):
        flags = ["-m", model("tiny"), "-p", "it's\na b", "-n", 12, "--ignore-eos", "--threads", 16]
        return [*causes.pinned(1), *map(str, [*(program or llama(build).completion), *flags])]

    return command


@pytest.mark.parametrize("build", [engines.CURRENT, 9222])
def test_tune_proves_that_fewer_threads_are_faster(pertoken, crowded, build):
    command = crowded(build=build)
    tuning = parsed("tune", pertoken("tune", "--json", "--budget", "90s", "--", *command, check=True).stdout)
    best = tuning["best"]
    assert best["command"][: len(command)] == [*command[:-1], "1"]
    assert 1 < best["interval"][0] <= best["speedup"]
    assert "num_thread=1" in best["ollama"]["options"]
    assert "waiting" in tuning["candidates"][0]["moved"]["part"]


def test_the_printed_command_can_be_pasted_into_a_shell(pertoken, crowded):
    text = pertoken("tune", "--budget", "90s", "--", *crowded(), check=True).stdout
    line = next(line for line in text.splitlines() if "taskset" in line)
    words = run(["bash", "-c", f"printf '%s\\0' {line}"], check=True).stdout.split("\0")
    assert words[: len(crowded())] == [*crowded()[:-1], "1"]
    assert "95% interval" in text


@pytest.mark.parametrize("words", [2, 300])
def test_only_what_the_model_wrote_counts_as_output(pertoken, llama, crowded, words):
    command = [*crowded([llama().tool("llama-cli"), "-st"]), "-p", " ".join(["a"] * words), "-c", 2048]
    tuning = parsed("tune", pertoken("tune", "--json", "--budget", "90s", "--", *command, check=True).stdout)
    assert 1 <= tuning["best"]["output"]["total"] <= 12


def wrapper(tmp_path: Path, llama, when_tuned: str) -> list[str]:
    """A script in front of llama-completion that does something else once the threads have been changed."""
    script = tmp_path / "engine.sh"
    script.write_text(
        f'#!/bin/sh\ncase "$*" in *"--threads 16"*) ;; *) {when_tuned} ;; esac\n'
        f'exec {shlex.join(map(str, llama().completion))} "$@"\n'
    )
    script.chmod(0o755)
    return [str(script)]


@pytest.mark.parametrize(
    ("misdeed", "problem"),
    [("kill -SEGV $$", "crashed"), ("kill -KILL $$", "memory runs out"), ("sleep 7$PPID", "ran no step")],
)
def test_a_candidate_that_fails_is_reported_and_skipped(pertoken, llama, crowded, tmp_path, misdeed, problem):
    command = crowded(wrapper(tmp_path, llama, misdeed))
    tuning = parsed("tune", pertoken("tune", "--json", "--budget", "60s", "--", *command, check=True).stdout)
    assert tuning["candidates"][0]["outcome"] == "failed"
    assert problem in tuning["candidates"][0]["problem"]
    assert "16" in tuning["best"]["command"]
    assert processes_with(str(tmp_path)) == []


def test_a_terminal_shows_the_time_left_and_an_interrupt_prints_the_best_so_far(pertoken, llama, crowded, tmp_path):
    script = wrapper(tmp_path, llama, "sleep 0.5")
    ours, theirs = pty.openpty()
    command = [pertoken.path, "tune", "--json", "--", *crowded(script)]
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=theirs, env=env) as process:
        os.close(theirs)
        shown = b""
        while b"s left: proving the gain" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        tuning = json.loads(process.stdout.read())
    os.close(ours)
    assert (tuning["ended_by"], tuning["best"]["speedup"]) == ("interrupt", 1)
    assert "16" not in tuning["unproved"]["command"]


def test_a_server_is_sent_the_shape_of_a_recording_on_a_port_of_its_own(pertoken, llama, llama_server, model, tmp_path):
    server = llama_server(model("tiny"), "-t", 1, prefix=[pertoken.path, "run", "-o", "load.ptk", "--"])
    for prompt, output in [(20, 5), (33, 9)]:
        body = {"prompt": [100 + prompt] * prompt, "n_predict": output, "ignore_eos": True, "cache_prompt": False}
        server.request("/completion", body)
    server.stop()
    flags = ["-m", model("tiny"), "-t", 16, "--host", "127.0.0.2", "--port", 1, "--api-key", "theirs"]
    command = [*causes.pinned(1), *map(str, [llama().tool("llama-server"), *flags])]
    done = pertoken(
        "tune",
        "--json",
        "--like",
        "load.ptk",
        "--budget",
        "100s",
        "--",
        *command,
        check=True,
        env={"http_proxy": "http://127.0.0.1:1"},
    )
    tuning = parsed("tune", done.stdout)
    assert [(each["prompt_tokens"], each["output_tokens"]) for each in tuning["load"]["requests"]] == [(20, 5), (33, 9)]
    best = tuning["best"]
    assert best["command"][: len(command)] == [word if word != "16" else "1" for word in command]
    assert best["throughput"]["after"] > best["throughput"]["before"]
    assert best["worst_wait_ns"]["after"] < best["worst_wait_ns"]["before"]


def test_llama_bench_is_tuned_from_one_setting(pertoken, llama, model):
    command = [*causes.pinned(1), llama().tool("llama-bench"), "-m", model("tiny"), "-p", 8, "-n", 8, "-t"]
    best = parsed("tune", pertoken("tune", "--json", "--budget", "90s", "--", *command, 16, check=True).stdout)["best"]
    assert best["command"][len(command)] == "1"
    assert "several values for -t" in pertoken("tune", "--", *command, "1,2").stderr


def test_what_cannot_be_tuned_is_refused_with_the_reason(pertoken, llama, model, tmp_path):
    completion = [*llama().completion, "-m", model("tiny"), "-p", "a"]
    for arguments, reason in [
        (["--", "sleep", 100], "diff --run"),
        (["--", "ollama", "serve"], "Tune llama-server"),
        (["--", "true", "model.gguf"], "does not list llama.cpp's options"),
        (["--", *completion, "-i"], "interactive"),
        (["--", llama().tool("llama-cli"), "-m", model("tiny")], "Add -st"),
        (["--", *completion, "--no-such-option"], "--no-such-option"),
        (["--", *llama().completion, "-m", "absent.gguf", "-p", "a"], "failed to open GGUF file"),
        (["--like", "x.ptk", "--", *completion], "is for llama-server"),
    ]:
        done = pertoken("tune", *arguments, timeout=60)
        assert (done.returncode, done.stdout) == (2, "")
        assert reason in done.stderr
