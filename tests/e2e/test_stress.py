"""The guest under stress. Each scene must print what it prints with no pertoken, and end with the same status: its
descriptors, signal state and locale are in that output, and it checks errno and its own totals as it goes."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from support.command import run
from support.stress import EXIT_STATUS, Host, Outcome, wait_until

# The library as a shared one, as a static one, and behind the preloaded probe on real ggml.
every_engine = pytest.mark.parametrize("host", ["shared", "static", "ggml"], indirect=True)
both_libraries = pytest.mark.parametrize("host", ["shared", "static"], indirect=True)


@pytest.fixture
def host(request, pertoken, build_dir) -> Host:
    engine = getattr(request, "param", "shared")
    env = {}
    if engine == "ggml":
        env["GGML_LIBRARY"] = request.getfixturevalue("llama")().bin_dir / "libggml-cpu.so"
    return Host(pertoken, build_dir / "tests/e2e/stress", engine, env)


def assert_exact_totals(host: Host, outcome: Outcome) -> None:
    assert outcome.total("pertoken_steps") == outcome.begun == outcome.ended > 0
    if host.engine != "ggml":
        assert (outcome.total("steps"), outcome.total("sizes", "sum")) == (outcome.ended, 3 * outcome.ended)


def assert_nothing_lost(host: Host, outcome: Outcome) -> None:
    assert_exact_totals(host, outcome)
    assert (outcome.kept(), outcome.losses) == (outcome.ended, {})
    ops = [op for lane in outcome.report["lanes"] for phase in lane["phases"].values() for op in phase["ops"]]
    assert sum(op["count"] for op in ops) == outcome.ended * (1 if host.engine == "ggml" else 4)


def assert_unobserved(outcome: Outcome, cause: str) -> None:
    assert (outcome.kept(), outcome.losses) == (0, {"segment_full": 1})
    assert cause in outcome.report["notes"][0]


@every_engine
@pytest.mark.parametrize(
    "scene",
    [
        "fork_among_threads",
        "exec_itself",
        "daemonise",
        "close_all_descriptors",
        "record_during_exit",
        "record_during_exit first",
        "cancel_a_thread",
    ],
)
def test_the_program_is_undisturbed_and_nothing_is_lost(host, scene):
    assert_nothing_lost(host, host.play(*scene.split()))


@pytest.mark.parametrize("host", ["static", "ggml"], indirect=True)
def test_ten_thousand_short_lived_threads_lose_nothing(host):
    outcome = host.play("short_lived_threads")
    assert outcome.ended == 10_000
    assert_nothing_lost(host, outcome)


@pytest.mark.parametrize("scene", ["threads_that_record_to_the_last", "small_stack", "closed_stderr"])
def test_the_library_copes_with_an_odd_caller(host, scene):
    assert_nothing_lost(host, host.play(scene))


# ggml itself does not survive that.
@both_libraries
def test_an_exit_among_running_threads_loses_only_the_steps_that_were_open(host):
    outcome = host.play("exit_among_threads")
    assert outcome.ended <= outcome.kept() <= outcome.total("pertoken_steps") <= outcome.begun <= outcome.ended + 3
    assert not outcome.losses


@pytest.mark.parametrize("host", ["alone"], indirect=True)
@pytest.mark.parametrize("library", ["shared", "static"])
def test_a_plugin_is_unloaded_while_its_threads_live_on(host, library):
    expected = host.alone("unload", host.programs / "libstress_plugin_alone.so")
    assert expected.startswith("unloaded: 1\n")
    assert_nothing_lost(host, host.play("unload", host.programs / f"libstress_plugin_{library}.so", expected=expected))


def test_a_daemon_outlives_the_run(host, tmp_path):
    expected = host.alone("daemonise", "detach", input="")
    with host.started("daemonise", "detach", env={"PERTOKEN_DIR": tmp_path}) as process:
        assert process.wait(60) == EXIT_STATUS
        assert host.outcome().kept() == 10
        # Alone, the two processes print in either order.
        assert sorted(process.communicate("", timeout=60)[0].split()) == sorted(expected.split())
    assert host.outcome().ended == 30


def test_a_daemon_keeps_to_a_folder_that_was_given_by_a_relative_path(host, tmp_path):
    result = run([host.path, "daemonise"], cwd=tmp_path, env={"PERTOKEN": 1, "PERTOKEN_DIR": "segments"})
    assert (result.returncode, len(list(tmp_path.glob("segments/*.segment")))) == (EXIT_STATUS, 2)


@every_engine
def test_runs_within_runs_each_see_everything(host):
    outer = [word for name in ("a.ptk", "b.ptk") for word in (host.pertoken.path, "run", "-o", name, "--")]
    host.play("exec_itself", prefix=outer)
    for recording in ("a.ptk", "b.ptk", "run.ptk"):
        assert_nothing_lost(host, host.outcome(recording))


@every_engine
def test_the_hosts_signal_handlers_and_locale_stay_its_own(host, german):
    expected = host.alone("own_handlers_and_locale", env=german)
    assert "1.234.567,50" in expected
    assert "handled,blocked,pending" in expected
    outcome = host.play("own_handlers_and_locale", env=german, expected=expected)
    assert_nothing_lost(host, outcome)
    assert host.engine == "ggml" or outcome.total("tiny") == 1.5e-310


@both_libraries
@pytest.mark.parametrize("scene", ["handler_that_records", "handler_that_forks", "handler_that_exits"])
def test_a_signal_handler_that_interrupts_the_library_neither_hangs_nor_crashes(host, scene):
    outcome = host.play(scene)
    assert outcome.total("steps") >= outcome.ended > 0


@both_libraries
@pytest.mark.parametrize("scene", ["fork_handlers_that_record", "allocator_that_interferes record"])
def test_a_call_from_within_the_library_is_refused_and_counted(host, scene):
    outcome = host.play(*scene.split())
    assert list(outcome.losses) == ["nested_call"]
    assert outcome.total("steps") == outcome.kept("steps") == (6 if "fork" in scene else 10)


@both_libraries
def test_a_child_that_is_forked_within_a_first_use_leaves_its_parents_totals_alone(host):
    outcome = host.play("allocator_that_interferes", "fork")
    assert (outcome.total("steps"), outcome.kept(), outcome.losses) == (10, 10, {})


def test_a_fork_that_waits_for_a_caller_of_the_library_ends(host):
    assert_nothing_lost(host, host.play("fork_behind_a_lock"))


@pytest.mark.parametrize("scene", ["fork_behind_a_lock and_within_a_first_use", "fork_with_a_late_allocator"])
def test_a_child_that_is_forked_while_another_thread_registers_records_nothing(host, scene):
    outcome = host.play(*scene.split())
    assert (outcome.total("steps"), outcome.kept(), outcome.losses) == (1, 1, {})


def test_two_thousand_threads_each_have_a_step_open(host, small_tmpfs):
    outcome = host.play("crowded", 2000, prefix=small_tmpfs("512m"), env={"PERTOKEN_DIR": "shm"})
    assert_nothing_lost(host, outcome)


@pytest.mark.parametrize(
    ("host", "scene"),
    [("static", "small_address_space 256"), ("ggml", "small_address_space 512"), ("shared", "small_file_size 8192")],
    indirect=["host"],
)
def test_a_small_limit_costs_events_but_no_totals(host, scene):
    outcome = host.play(*scene.split(), env={"MALLOC_ARENA_MAX": 1})
    assert_exact_totals(host, outcome)
    assert list(outcome.losses) == ["segment_full"]
    assert outcome.kept("steps") > 0


@pytest.mark.parametrize("host", ["static", "ggml"], indirect=True)
@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        ("small_file_size 0", "File too large"),
        ("sandbox openat", "Operation not permitted"),
        ("sandbox flock", "Operation not permitted"),
        ("sandbox ftruncate", "Operation not permitted"),
    ],
)
def test_a_process_that_cannot_share_keeps_its_own_totals_and_the_report_says_why(host, scene, cause):
    assert_unobserved(host.play(*scene.split()), cause)


def test_a_process_with_no_descriptor_to_spare_still_says_so(host):
    assert_unobserved(host.play("no_descriptor_left"), "Too many open files")


@pytest.mark.parametrize("call", ["madvise", "getrusage", "statfs"])
def test_a_sandbox_may_refuse_calls_that_the_library_can_do_without(host, call):
    assert_nothing_lost(host, host.play("sandbox", call))


@pytest.mark.parametrize("host", ["static", "ggml"], indirect=True)
@pytest.mark.parametrize("size", ["4k", "64k", "128k", "1m"])
def test_a_full_folder_is_a_counted_loss_and_no_corruption(host, small_tmpfs, size):
    outcome = host.play("crowded", prefix=small_tmpfs(size), env={"PERTOKEN_DIR": "shm"})
    assert list(outcome.losses) == ["segment_full"]
    assert outcome.total("pertoken_steps") <= outcome.ended
    assert any("PERTOKEN_DIR" in note for note in outcome.report["notes"])


def test_with_no_sidecar_ended_processes_leave_most_of_the_folder_free(host, small_tmpfs, tmp_path):
    """The first process is alive throughout, and so keeps its segment though that is the oldest."""
    script = 'touch shm/pertoken-r1-1-0.segment shm/other; "$0" many_workers > /dev/null & wait; echo $!; ls -s shm'
    command = [*small_tmpfs("64m"), "sh", "-c", script, host.path]
    printed = run(command, cwd=tmp_path, env={"PERTOKEN": 1, "PERTOKEN_DIR": "shm", "BLOCK_SIZE": "1M"}, check=True)
    first, total, *files = printed.stdout.splitlines()
    assert int(total.split()[1]) < 32
    for kept in (f"pertoken--{first}-", "pertoken-r1-", "other"):
        assert sum(kept in file for file in files) == 1
    assert len(files) > 4


@both_libraries
@pytest.mark.parametrize("folder", ["no/such/folder", "/dev/null", "x" * 5000], ids=["missing", "a file", "too long"])
def test_a_missing_folder_changes_nothing(host, tmp_path, folder):
    expected = host.alone("crowded")
    result = run([host.path, "crowded"], cwd=tmp_path, env={"PERTOKEN": 1, "PERTOKEN_DIR": folder})
    assert (result.returncode, result.stdout, result.stderr) == (EXIT_STATUS, expected, "")
    assert [path.name for path in tmp_path.iterdir()] == ["tally"]


def test_a_folder_that_is_deleted_during_the_run_loses_nothing(host, tmp_path):
    expected = host.alone("pause_halfway", input="")
    with host.started("pause_halfway", env={"PERTOKEN_DIR": "segments"}) as process:
        first = process.stdout.readline()
        wait_until(lambda: ".segment" in Path(f"/proc/{process.pid}/maps").read_text())
        shutil.rmtree(tmp_path / "segments")
        assert (first + process.communicate("", timeout=60)[0], process.returncode) == (expected, EXIT_STATUS)
    assert_nothing_lost(host, host.outcome())


@pytest.mark.parametrize("host", ["static"], indirect=True)
def test_a_program_with_raised_privileges_ignores_the_environment(host, tmp_path):
    groups = [os.getgid() + 1] if os.getuid() == 0 else [group for group in os.getgroups() if group != os.getgid()]
    if not groups:
        pytest.skip("this user has no second group for a set-group-ID program")
    program = Path(shutil.copy(host.path, tmp_path))
    os.chown(program, -1, groups[0])
    program.chmod(0o2700 | 0o010)
    result = run([program, "raised_privileges"], cwd=tmp_path, env={"PERTOKEN": 1, "PERTOKEN_DIR": "segments"})
    if result.stdout.startswith("secure: 0"):
        pytest.skip("the temporary folder ignores set-group-ID")
    assert result.stdout.replace("secure: 1", "secure: 0") == host.alone("raised_privileges")
    assert (result.returncode, (tmp_path / "segments").exists()) == (EXIT_STATUS, False)


@pytest.mark.parametrize("seconds", [0.5, 60])
def test_a_stopped_reader_holds_nothing_up_and_counts_what_it_missed(host, seconds):
    if seconds > 1 and os.environ.get("PERTOKEN_DEV_SLOW") != "1":
        pytest.skip("it takes a minute: set PERTOKEN_DEV_SLOW=1")
    expected = host.alone("work_on_demand", input="10\n")
    with host.started("work_on_demand", env={"PERTOKEN_RING_KB": 4}) as process:

        def work(steps: int) -> None:
            print(steps, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"worked {steps}\n"

        work(10)
        wait_until(lambda: host.outcome().kept() > 0)
        process.send_signal(signal.SIGSTOP)
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        work(int(seconds * 1000))
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: host.outcome().kept() > 10)
        assert (process.communicate("10\n", timeout=60)[0], process.returncode) == (expected, EXIT_STATUS)

    outcome = host.outcome()
    assert_exact_totals(host, outcome)
    assert list(outcome.losses) == ["ring_overrun"]
    # A step is 15 records, and the ring keeps 255.
    assert outcome.kept("steps") == 10 + 17 + 10
    assert 15 * outcome.kept("steps") + outcome.losses["ring_overrun"] == 15 * outcome.ended
