"""The sidecar when room, address space or clients' patience runs short."""

import contextlib
import resource
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.command import run
from support.production import eventually

TOKENS = "pertoken_output_tokens_total"


@pytest.fixture
def small_machine(machine):
    """Its segment folder has 64 MB, as in Docker."""
    if run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", machine.folder]).returncode != 0:
        pytest.skip("only root can mount a folder that all of a test's processes see")
    yield machine
    run(["umount", "--lazy", machine.folder], check=True)


def test_dead_engines_give_way_and_keep_their_totals(small_machine):
    sidecar = small_machine.sidecar()
    for count in range(1, 31):
        engine = small_machine.engine().do("request", 2)
        sidecar.wait_for(TOKENS, 2 * count)
        engine.crash()
    small_machine.engine().do("request", 5)
    scrape = sidecar.wait_for(TOKENS, 65)
    assert scrape.total("pertoken_sidecar_skipped_segments_total") == 0
    assert not scrape.total("pertoken_losses_total")


def test_an_engine_that_found_no_room_is_seen_once_there_is_some(small_machine):
    sidecar, filler = small_machine.sidecar(), small_machine.folder / "filler"
    with contextlib.suppress(OSError):
        filler.write_bytes(bytes(65 << 20))
    engine = small_machine.engine().do("request", 7)
    sidecar.wait_for("pertoken_sidecar_unusable_segments", 1, reason="not_shared")
    filler.unlink()
    eventually(lambda: engine.do("steps", 1) and sidecar.scrape().total("pertoken_engine_up") == 1)
    assert sidecar.wait_for("pertoken_sidecar_unusable_segments", 0).total(TOKENS) >= 7


@pytest.mark.parametrize("name", ["pertoken--0-0.segment", "pertoken--z.segment"])
def test_a_copied_segment_counts_once(machine, name):
    engine = machine.engine(prefix=["prlimit", "--fsize=33554432"]).do("request", 4)
    shutil.copy(machine.segments()[0], machine.folder / name)
    sidecar = machine.sidecar()
    engine.do("request", 3)
    assert sidecar.wait_for(TOKENS, 7).total("pertoken_engine_up") == 1


def test_dozens_of_engines_and_hundreds_of_scrapes_fit_a_limited_address_space(machine):
    limit = 4_000_000 * 1024
    sidecar = machine.sidecar(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)))
    for _ in range(48):
        machine.engine().do("request", 1)
    sidecar.wait_for("pertoken_sidecar_engines", 48)
    with ThreadPoolExecutor(200) as clients:
        assert set(clients.map(lambda _: sidecar.get("/metrics").status, range(200))) == {200}
    assert sidecar.scrape().total(TOKENS) == 48


def test_clients_that_trickle_hold_no_thread(machine):
    sidecar = machine.sidecar()
    sidecar.scrape()
    threads = Path(f"/proc/{sidecar.process.pid}/task")
    before = len(list(threads.iterdir()))
    with contextlib.ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(socket.create_connection(("127.0.0.1", sidecar.port))).sendall(b"GET /metr")
        assert sidecar.scrape().total("pertoken_sidecar_engines") == 0
        assert len(list(threads.iterdir())) == before
