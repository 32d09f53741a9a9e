"""`pertoken record`, the sidecar's flight recorder, and `pertoken env`."""

import re
import signal
import subprocess
import time

from support.command import run, variables_in
from support.profiling import losses, report_of


def test_the_past_of_a_running_and_of_a_crashed_engine_is_saved(machine, pertoken):
    engine = machine.engine().do("request", 20).do("add", 4)
    machine.run("record", "--pid", engine.pid, "-o", "running.ptk", check=True)
    report = report_of(pertoken, "running.ptk")
    assert report["phases"]["decode"]["timed_steps"] == 20
    assert [each["value"] for each in report["metrics"] if each["name"] == "fusions"] == [4]
    requests = report["lanes"][0]["requests"]
    assert (requests["count"], requests["finished"], requests["output_tokens"], requests["inter_token_count"]) == (
        1,
        1,
        20,
        19,
    )

    engine.do("slow", 300).do("open").crash()
    machine.run("record", "--pid", engine.pid, "-o", "crashed.ptk", check=True)
    report = report_of(pertoken, "crashed.ptk")
    assert report["phases"]["decode"]["steps"] == 21
    assert any("never ended" in note for note in report["notes"])
    machine.run("record", "--pid", engine.pid, "-o", "last.ptk", "--last", "200ms", check=True)
    assert report_of(pertoken, "last.ptk")["phases"]["decode"]["steps"] == 1
    assert len(machine.segments()) == 1


def test_what_was_overwritten_before_it_came_is_no_loss(machine, pertoken):
    engine = machine.engine(PERTOKEN_RING_KB=4).do("steps", 5000)
    machine.run("record", "--pid", engine.pid, "-o", "late.ptk", check=True)
    report = report_of(pertoken, "late.ptk")
    assert 10 < report["phases"]["decode"]["timed_steps"] < 100
    assert losses(report) == {}


def test_it_follows_beside_serve_and_top_until_stopped_or_the_engine_ends(machine, pertoken):
    engine = machine.engine().do("steps", 5)
    sidecar = machine.sidecar()
    command = [machine.pertoken, "record", "--pid", engine.pid, "--follow", "-o"]
    stopped, lasting = (machine.start([*command, name], stderr=subprocess.PIPE) for name in ("a.ptk", "b.ptk"))
    assert all("recording" in each.stderr.readline() for each in (stopped, lasting))
    engine.do("steps", 6)
    assert f"pid={engine.pid} " in machine.run("top", "--count", 1, "--interval", "10ms", check=True).stdout
    machine.run("record", "--pid", engine.pid, "--for", "50ms", "-o", "c.ptk", check=True)
    stopped.terminate()
    assert stopped.wait(60) == 0
    engine.do("steps", 7).crash()
    assert lasting.wait(60) == 0
    assert [report_of(pertoken, f"{name}.ptk")["phases"]["decode"]["steps"] for name in "abc"] == [11, 18, 11]
    sidecar.wait_for("pertoken_analysed_steps_total", 18)


def test_an_unknown_pid_is_explained_and_no_file_is_made(machine):
    result = machine.run("record", "--pid", 12345, "-o", "none.ptk")
    assert result.returncode == 2
    assert "no process with pid 12345 shares telemetry" in result.stderr
    assert not (machine.cwd / "none.ptk").exists()


def test_the_sidecar_saves_the_steps_around_a_slow_one(machine, pertoken):
    sidecar = machine.sidecar("--slow-step", "500ms", "--recordings", "slow")
    machine.engine(PERTOKEN_SERVICE="../chat").do("steps", 10).do("slow", 600).do("steps", 10).do("forever", 10)
    scrape = sidecar.wait_for("pertoken_sidecar_recordings_total", 1, result="saved")
    assert scrape.total("pertoken_slow_steps_total") >= 1
    path = min((machine.cwd / "slow").glob("*.ptk"))
    assert re.fullmatch(r"pertoken-slow-\d{8}T\d{6}Z-___chat-[0-9a-f]{8}\.ptk", path.name)
    report = report_of(pertoken, path, "--steps")
    (index,) = re.findall(r"--step (\d+)", " ".join(report["notes"]))
    assert report["steps"][int(index)]["wall_ns"] > 500e6
    assert report["steps"][10]["ledger_ns"]["op"] >= 600e6
    assert len(report["steps"]) > 11


def test_a_sidecar_that_fell_behind_saves_the_latest_slow_steps_and_counts_the_rest(machine, pertoken):
    engine = machine.engine()
    sidecar = machine.sidecar("--slow-step", "1ms", "--recordings", "slow")
    (machine.cwd / "slow").rmdir()
    sidecar.process.send_signal(signal.SIGSTOP)
    engine.do("slow", 2)
    for milliseconds in (2, 2, 2, 100):
        # Any closer, and they would share a recording.
        time.sleep(1.05)
        engine.do("slow", milliseconds)
    engine.crash()
    sidecar.process.send_signal(signal.SIGCONT)
    scrape = sidecar.wait_for("pertoken_sidecar_recordings_total", 5)
    saved = sorted((machine.cwd / "slow").glob("*.ptk"))
    assert scrape.total("pertoken_sidecar_recordings_total", result="saved") == len(saved) >= 4
    assert report_of(pertoken, saved[-1], "--steps")["steps"][-1]["wall_ns"] >= 100e6


def test_the_oldest_recordings_make_way_and_other_files_stay(machine):
    folder = machine.cwd / "slow"
    folder.mkdir()
    names = ["mine.ptk", "pertoken-slow-20200101T000000Z-a-0.ptk", "pertoken-slow-20210101T000000Z-a-0.ptk"]
    for name in names:
        (folder / name).write_bytes(bytes(50_000))
    sidecar = machine.sidecar("--slow-step", "1ms", "--recordings", folder, "--disk-budget", "100kB")
    cramped = machine.sidecar("--slow-step", "1ms", "--recordings", "cramped", "--disk-budget", "10B")
    machine.engine().do("slow", 5)
    assert sidecar.stop(signal.SIGINT) == cramped.stop() == 0
    assert [(folder / name).exists() for name in names] == [True, False, True]
    assert len(list(folder.iterdir())) == 3
    assert "larger than --disk-budget" in cramped.log
    assert not list((machine.cwd / "cramped").iterdir())


def test_env_prints_what_attaches_the_probes(machine, build_dir):
    variables = variables_in(machine.run("env", "--service", "my chat", "--group-readable", "--every", 5))
    wanted = {"PERTOKEN": "1", "PERTOKEN_SERVICE": "my chat", "PERTOKEN_GROUP_READABLE": "1", "PERTOKEN_EVERY": "5"}
    assert variables.items() >= {**wanted, "PERTOKEN_DIR": str(machine.folder)}.items()
    assert str(build_dir / "lib/pertoken/libpertoken-ggml.so") in variables["LD_PRELOAD"].split(":")
    script = machine.run("env", "--export", "--service", "it's $HOME", check=True).stdout
    assert run(["sh", "-c", script + "printenv PERTOKEN_SERVICE"]).stdout == "it's $HOME\n"
    assert machine.run("env", "--service", "a\nB=1").returncode == 2
