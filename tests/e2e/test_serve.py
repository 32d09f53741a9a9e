"""`pertoken serve` beside a scripted engine: its totals, its clients, and segments that are dead, odd or broken."""

import contextlib
import gzip
import os
import resource
import shutil
import signal
import socket
import stat
import struct
import tempfile
import urllib.error
from pathlib import Path

import pytest

from support.command import run
from support.production import Scrape, eventually

ODD = '="q"\\\n é </script>\x1b[2J'
TOKENS = "pertoken_output_tokens_total"
SKIPPED = "pertoken_sidecar_skipped_segments_total"
NOBODY = 65534
PID_OFFSET = 56


def check_with_promtool(scrape: Scrape) -> None:
    result = run(["promtool", "check", "metrics"], input=scrape.text)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_totals_are_exact_and_reading_or_resetting_changes_nothing(machine):
    sidecar = machine.sidecar()
    check_with_promtool(sidecar.wait_for("pertoken_sidecar_engines", 0))
    engine = machine.engine(ODD, PERTOKEN_SERVICE=ODD)
    first = sidecar.wait_for("pertoken_engine_up", 1, service=ODD, pid=engine.pid)
    assert (first.total("fusions_total"), first.total("pertoken_analysed_steps_total")) == (0, 0)
    assert "nan" not in first.text.lower().replace("nanosec", "")

    engine.do("add", 10)
    seen = [sidecar.scrape(), sidecar.scrape()]
    engine.do("reset").do("add", 5).do("observe", 24).do("observe", 25).do("observe", 26).do("request", 7).do(
        "reads", 3
    )
    seen.append(scrape := sidecar.scrape())
    assert [each.total("fusions_total", exported_service=ODD) for each in seen] == [10, 10, 15]
    assert [value for _, value in scrape.series("tiles_bucket")] == [0, 2, 3, 3]
    assert scrape.total(TOKENS, model=ODD, role="main", phase="decode") == 7
    assert scrape.total("pertoken_counts_total", count="dispatches") == 7
    assert scrape.total("pertoken_read_bytes_total") == 3 * 4096
    assert scrape.total("pertoken_inter_token_latency_seconds_count") == 6
    for name in ("time_to_first_token", "time_per_output_token", "request_duration"):
        assert scrape.total(f"gen_ai_server_{name}_seconds_count", gen_ai_request_model=ODD) == 1

    engine.crash()
    last = sidecar.wait_for("pertoken_analysed_steps_total", 7)
    assert last.total("pertoken_op_calls_total", op="matmul", device="cpu") == 7
    assert last.total("pertoken_op_seconds_total") == last.total("pertoken_ledger_seconds_total", line="op")
    assert {labels["line"] for labels, _ in last.series("pertoken_ledger_seconds_total")} == {"op", "host"}
    check_with_promtool(last)


def test_a_new_sidecar_goes_on_from_the_engines_true_totals(machine):
    engine = machine.engine(PERTOKEN_RING_KB=4).do("steps", 1000)
    for count, signal_number in enumerate((signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP), 1):
        sidecar = machine.sidecar()
        scrape = sidecar.scrape()
        assert scrape.total(TOKENS) == 1000 * count
        assert scrape.total("pertoken_analysed_steps_total") < 100
        assert scrape.total("pertoken_reader_losses_total") == 0
        sidecar.process.send_signal(signal_number)
        engine.do("steps", 1000)
    sidecar.process.send_signal(signal.SIGCONT)
    assert sidecar.scrape().total(TOKENS) == 4000
    eventually(lambda: sidecar.scrape().total("pertoken_reader_losses_total", loss="ring_overrun"))
    assert sidecar.stop() == 0


def test_a_step_that_began_before_the_sidecar_is_no_loss(machine):
    """A slow step has more records, so each engine's ring begins at another place within one."""
    for quick in range(13):
        engine = machine.engine(PERTOKEN_RING_KB=4)
        for _ in range(30):
            engine.do("slow", 1)
        engine.do("steps", quick)
    assert machine.sidecar().wait_for("pertoken_sidecar_engines", 13).total("pertoken_reader_losses_total") == 0


def test_neither_an_open_step_nor_stuck_clients_hold_up_a_scrape(machine):
    machine.engine().do("steps", 3).do("open")
    sidecar = machine.sidecar()
    with contextlib.ExitStack() as stack:
        stuck = [stack.enter_context(socket.create_connection(("127.0.0.1", sidecar.port))) for _ in range(64)]
        for client in stuck[::2]:
            client.sendall(b"GET /metrics HTTP/1.1\r\nHost: x")
        assert sidecar.scrape().total("pertoken_steps_total") == 3
        # The first is still waited for, so the scrape was not answered by its timing out.
        stuck[0].sendall(b"\r\n\r\n")
        assert stuck[0].recv(12) == b"HTTP/1.1 200"
        assert sidecar.stop() == 0


def test_the_routes_and_gzip(machine):
    sidecar = machine.sidecar()
    with sidecar.get("/metrics", {"Accept-Encoding": "br, gzip"}) as response:
        assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        assert response.headers.get_all("Content-Encoding") == ["gzip"]
        assert gzip.decompress(response.read()).decode() == sidecar.scrape().text
    assert sidecar.get("/metrics", {"Accept-Encoding": "gzip;q=0"}).read().startswith(b"# HELP")
    assert sidecar.get("/healthz").read() == b"ok\n"
    with pytest.raises(urllib.error.HTTPError, match="404"):
        sidecar.get("/other")
    second = machine.run("serve", "--listen", sidecar.address)
    assert second.returncode == 2
    assert "Address already in use" in second.stderr


def test_series_stay_bounded_and_a_group_counts_a_token_once(machine):
    engines = [machine.engine().do("rank", rank).do("request", 5) for rank in range(2)]
    engines[0].do("names", 500).crash()
    scrape = machine.sidecar().wait_for("pertoken_op_calls_total", 505, pid=engines[0].pid)
    assert len(scrape.series("pertoken_op_calls_total", pid=engines[0].pid)) == 129
    assert scrape.total(TOKENS, group="shards") == 6
    assert scrape.total("pertoken_steps_total", rank=1) == 5
    assert scrape.total("gen_ai_server_request_duration_seconds_count") == 1


def test_the_dead_are_read_once_more_and_then_cleaned_up(machine):
    living = machine.engine()
    dead = machine.engine().do("steps", 5)
    dead.crash()
    keeping = machine.sidecar()
    assert keeping.wait_for("pertoken_engine_up", 0, pid=dead.pid).total(TOKENS) == 5
    assert len(machine.segments()) == 2
    machine.sidecar("--keep-dead", "100ms").wait_for("pertoken_engine_up", None, pid=dead.pid)
    assert [f"-{living.pid}-" in path.name for path in machine.segments()] == [True]
    assert keeping.scrape().total("pertoken_analysed_steps_total", pid=dead.pid) == 5


def test_a_reused_pid_is_another_process(machine):
    machine.engine().do("steps", 2).crash()
    (old,) = machine.segments()
    engine = machine.engine().do("steps", 3)
    with old.open("r+b") as segment:
        segment.seek(PID_OFFSET)
        segment.write(struct.pack("<Q", engine.pid))
    assert sorted(value for _, value in machine.sidecar().scrape().series(TOKENS, pid=engine.pid)) == [2, 3]


def test_pid_1_of_two_containers_are_two_processes(machine):
    container = ["unshare", "--pid", "--fork", "--kill-child"]
    if run([*container, "true"]).returncode != 0:
        pytest.skip("this user cannot make a pid namespace")
    for steps in (2, 3):
        machine.engine(prefix=container).do("steps", steps)
    series = machine.sidecar().scrape().series(TOKENS, pid=1)
    assert sorted(value for _, value in series) == [2, 3]
    refused = machine.run("record", "--pid", 1, "-o", "one.ptk")
    assert refused.returncode == 2
    for labels, steps in series:
        assert labels["process"] in refused.stderr
        chosen = machine.run("record", "--pid", 1, "--process", labels["process"], "-o", "one.ptk", check=True)
        assert f"Saved {steps:.0f} steps" in chosen.stderr


def test_broken_segments_are_skipped_counted_and_cleaned_up(machine):
    first = machine.engine().do("steps", 2)
    (cut_later,) = machine.segments()
    machine.engine().do("steps", 3)
    with cut_later.open("rb") as whole:
        (machine.folder / "pertoken--1-a.segment").write_bytes(whole.read(100_000))
    (machine.folder / "pertoken--2-b.segment").write_bytes(b"\xff" * 100_000)
    (machine.folder / "pertoken--3-c.failed-28").touch()
    (machine.folder / "notes.txt").touch()
    sidecar = machine.sidecar()
    scrape = sidecar.wait_for(SKIPPED, 2, reason="corrupt")
    assert (scrape.total(TOKENS), scrape.total(SKIPPED, reason="not_shared")) == (5, 1)
    os.truncate(cut_later, 5000)
    assert sidecar.wait_for(SKIPPED, 3, reason="corrupt").total(TOKENS) == 3
    eventually(lambda: sidecar.log.count("cut short") == 2)
    assert "No space left on device" in sidecar.log

    first.crash()
    machine.sidecar("--keep-dead", "0s")
    sidecar.wait_for("pertoken_sidecar_unusable_segments", 0)
    assert len(machine.segments()) == 1
    assert (machine.folder / "notes.txt").exists()


def test_a_segment_that_was_out_of_sight_counts_once(machine):
    machine.engine().do("steps", 3)
    (segment,) = machine.segments()
    sidecar = machine.sidecar()
    # Each broken file shows that the sidecar has listed the folder since.
    for count, (old, new) in enumerate(((segment, machine.folder / "aside"), (machine.folder / "aside", segment)), 1):
        old.rename(new)
        (machine.folder / f"pertoken--{count}-a.segment").touch()
        sidecar.wait_for(SKIPPED, count, reason="corrupt")
    (machine.folder / "pertoken--3-a.segment").touch()
    assert sidecar.wait_for(SKIPPED, 3, reason="corrupt").total(TOKENS) == 3


def test_a_segment_that_the_sidecar_has_no_room_for_waits_and_is_not_corrupt(machine):
    sidecar = machine.sidecar()
    pid = sidecar.process.pid
    usual = resource.prlimit(pid, resource.RLIMIT_AS)
    used = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()
    # A segment takes over 30 MB of addresses.
    resource.prlimit(pid, resource.RLIMIT_AS, (used + (16 << 20), usual[1]))
    machine.engine().do("steps", 3)
    eventually(lambda: "cannot be mapped" in sidecar.log)
    resource.prlimit(pid, resource.RLIMIT_AS, usual)
    scrape = sidecar.wait_for(TOKENS, 3)
    assert (scrape.total(SKIPPED, reason="too_many"), scrape.total(SKIPPED, reason="corrupt")) == (1, 0)


def test_only_an_engine_that_opts_in_is_read_by_its_group(machine, build_dir):
    private = machine.engine().do("steps", 2)
    machine.engine(PERTOKEN_GROUP_READABLE=1, prefix=["sh", "-c", 'umask 077; exec "$@"', "sh"]).do("steps", 3)
    assert sorted(stat.S_IMODE(path.stat().st_mode) for path in machine.segments()) == [0o600, 0o640]
    if os.geteuid() != 0:
        pytest.skip("only root can start the sidecar as another user")
    with tempfile.TemporaryDirectory() as name:
        for part in ("bin/pertoken", "lib/pertoken/network.so"):
            Path(name, part).parent.mkdir(parents=True)
            shutil.copy(build_dir / part, Path(name, part))
        for folder in (Path(name), machine.folder):
            folder.chmod(0o755)
        machine.pertoken = Path(name, "bin/pertoken")
        member = machine.sidecar(user=NOBODY, group=os.getegid(), extra_groups=[], cwd=name)
        stranger = machine.sidecar(user=NOBODY, group=NOBODY, extra_groups=[], cwd=name)
    assert member.wait_for(SKIPPED, 1, reason="unreadable").total(TOKENS) == 3
    assert f"-{private.pid}-" in member.log
    assert "PERTOKEN_GROUP_READABLE=1" in member.log
    assert stranger.wait_for(SKIPPED, 2, reason="unreadable").total(TOKENS) is None


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--listen", "9464"], "--listen takes HOST:PORT"),
        (["--listen", "127.0.0.1:70000"], "from 0 to 65535"),
        (["--keep-dead", "5"], "--keep-dead takes a time such as"),
        (["--slow-step", "1s"], "--slow-step and --recordings go together"),
        (["--disk-budget", "1.2.3GB"], "--disk-budget takes a size"),
        (["--slow-step", "1s", "--recordings", "/dev/null/x"], "cannot save recordings in /dev/null/x"),
    ],
)
def test_wrong_usage_is_explained(machine, flags, message):
    result = machine.run("serve", *flags)
    assert result.returncode == 2
    assert message in result.stderr
