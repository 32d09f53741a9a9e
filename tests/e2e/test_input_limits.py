"""Input past the limits in docs/limits.md is refused by name, with little memory and little time."""

import gzip
import json
import mmap
import os
import struct

import pytest

from support.command import run
from support.perfetto import inflated
from support.profiling import losses, report_of
from support.recordings import CATALOG, HEADER, Message, chunk, fields, message, step

MIB = 1 << 20
# The limit on CPU time is some ten times what the slowest case takes.
CAPPED = ["prlimit", f"--data={400 * MIB}", "--cpu=20"]
MONTH_US = 29 * 24 * 3600 * 10**6


def trace(count: int, **members: str) -> bytes:
    """Of `count` events. In a member, # stands for the event's number."""
    event = json.dumps({"ph": "X", "name": "a", "pid": "1", "ts": "#", "dur": "1", **members}, separators=(",", ":"))
    return f"[{','.join(event.replace('#', str(number)) for number in range(count))}]".encode()


TRACES = {
    "1,000 levels of nesting": lambda: b'[{"ph":"X","args":' + b"[" * (4 * MIB),
    "1,048,576 bytes in one name": lambda: trace(1, name="n" * (MIB + 1)),
    "33,554,432 bytes in one JSON value": lambda: gzip.compress(b'[{"ph":"X","x":"' + b"x" * (33 * MIB), 1),
    # 16 GiB of text.
    "200 unpacked bytes for each compressed byte": lambda: gzip.compress(b"[") + gzip.compress(b" " * 4 * MIB) * 4096,
    "67,108,864 bytes of names": lambda: trace(68, name="#" + "n" * 1_000_000),
    "500,000 different names": lambda: trace(500_001, name="n#"),
    "500,000 threads and queues": lambda: trace(500_001, tid="#"),
    "4,096 devices": lambda: trace(4097, cat="kernel", pid="#"),
    "1,024 lanes of steps": lambda: trace(1025, name="model_run", pid="#"),
    "73 years": lambda: trace(1000, tid="#", dur=str(MONTH_US)),
}


@pytest.mark.parametrize("limit", TRACES)
def test_a_trace_past_a_limit_is_refused(pertoken, tmp_path, limit):
    (tmp_path / "trace").write_bytes(TRACES[limit]())
    result = run([*CAPPED, pertoken.path, "report", "trace"], cwd=tmp_path)
    (tmp_path / "trace").unlink()
    assert (result.returncode, result.stdout) == (2, "")
    assert "cannot read trace: the trace passes a limit" in result.stderr
    assert f"more than {limit}" in result.stderr


def test_spans_that_all_overlap_are_exported_within_the_caps(pertoken, tmp_path):
    (tmp_path / "trace").write_bytes(trace(200_000, dur="1000000"))
    run([*CAPPED, pertoken.path, "export", "trace", "--format", "perfetto", "-o", "out"], cwd=tmp_path, check=True)
    assert b" (200000)" in inflated((tmp_path / "out").read_bytes())


def entries(kind: Message, count: int, *values: int | bytes) -> bytes:
    """A chunk that adds to a list of the catalog that has one entry."""
    rest = fields(*values)
    return chunk(b"".join(message(kind, index, rest=rest) for index in range(1, count + 1)))


def many_settings() -> bytes:
    settings = fields(16_000) + b"".join(fields(b"%d" % key, b"") for key in range(16_000))
    return chunk(b"".join(message(Message.LANE, lane, 0, 0, b"", b"", 0, rest=settings) for lane in range(32)))


def many_cells() -> bytes:
    trackers = b"".join(fields(b"%d" % number, 20_000, 1, b"kind", 0) for number in range(10_000))
    return chunk(main=message(Message.SUMMARY, 0, 0, 0, 0, 0, 10_000, rest=trackers))


def many_events(count: int) -> bytes:
    return chunk(main=step(10, events=count), events=[bytes(count), bytes(2 * count), *[bytes(count)] * 3])


RECORDINGS = {
    "unpacks to more than any that pertoken writes": lambda: chunk(main=bytes(64 * MIB), padded=False),
    "more than 1,048,576 bytes in one name": lambda: entries(Message.TRACK, 1, 0, b"", b"n" * (MIB + 1), 0),
    "more than 67,108,864 bytes of names": lambda: entries(Message.TRACK, 65, 0, b"", b"n" * MIB, 0),
    "more than 500,000 different names": lambda: entries(Message.SITE, 500_000, 0, b"", b"", b"", b"", 0),
    "more than 65,536 processes": lambda: entries(Message.PROCESS, 65_536, 0, b"", 0, 0),
    "more than 16,384 lanes": lambda: entries(Message.LANE, 16_384, 0, 0, b"", b"", 0, 0),
    "more than 500,000 settings of lanes": many_settings,
    "more than 8,388,608 events in one step": lambda: many_events(8 * MIB + 1),
    "more than 16,384 entries in one list": lambda: chunk(main=message(Message.SUMMARY, 0, 20_000, rest=bytes(20_000))),
    "more than 2,097,152 cells of read trackers": many_cells,
    "more than 73 years": lambda: chunk(main=step(1 << 61)),
}


@pytest.mark.parametrize("cause", RECORDINGS)
def test_a_recording_past_a_limit_shows_what_came_before(pertoken, tmp_path, cause):
    (tmp_path / "run.ptk").write_bytes(HEADER + chunk(CATALOG, step(1000) + step(234)) + RECORDINGS[cause]())
    result = run([*CAPPED, pertoken.path, "report", "run.ptk", "--json"], cwd=tmp_path, check=True)
    (tmp_path / "run.ptk").unlink()
    report = json.loads(result.stdout)
    assert (report["phases"]["decode"]["steps"], report["phases"]["decode"]["wall_ns"]) == (2, 1234)
    assert losses(report)["corrupt_input"] == 1
    assert any(cause in note for note in report["notes"])


def test_a_recording_with_nothing_before_the_limit_is_refused(pertoken, tmp_path):
    (tmp_path / "run.ptk").write_bytes(HEADER + chunk(CATALOG, step((1 << 61) + 1)))
    result = run([*CAPPED, pertoken.path, "report", "run.ptk"], cwd=tmp_path)
    assert result.returncode == 2
    assert "cannot read run.ptk: the recording passes a limit before its first step" in result.stderr


def test_a_pipe_costs_only_the_memory_of_what_came_through_it(pertoken):
    stream = HEADER + chunk(CATALOG, step(1000)) + struct.pack("<I", 256 * MIB) + b"and no more"
    command = ["prlimit", f"--data={100 * MIB}", pertoken.path, "report", "/dev/stdin", "--json"]
    assert losses(json.loads(run(command, input=stream, text=False, check=True).stdout)) == {"cut_off": 1}


# Offsets in the SegmentHeader of src/core/segment/layout.hpp.
THREAD_COUNT_AT, USED_BYTES_AT, THREADS_AT, THREAD_BYTES = 200, 496, 504, 24


@pytest.mark.parametrize(("rings", "records", "filled"), [(1, 1 << 24, False), (2047, 1 << 18, True)])
def test_rings_that_a_segment_only_claims_to_have_cost_no_memory(machine, pertoken, rings, records, filled):
    """One huge ring in a hole of the file, or one real ring that every thread calls its own."""
    engine = machine.engine().do("steps", 3)
    engine.crash()
    (path,) = machine.segments()
    with path.open("r+b") as file:
        ring_at = os.fstat(file.fileno()).st_size
        file.truncate(ring_at + 64 + 16 * records)
        with mmap.mmap(file.fileno(), 0) as segment:
            struct.pack_into("<QQ", segment, ring_at, records - 1, records)
            if filled:
                segment[ring_at + 64 :] = struct.pack("<QQ", 1, 0) * records
            (slots_at,) = struct.unpack_from("<Q", segment, THREADS_AT)
            for thread in range(1, rings + 1):
                struct.pack_into("<QQQ", segment, THREADS_AT + THREAD_BYTES * thread, slots_at, ring_at, thread)
            struct.pack_into("<Q", segment, USED_BYTES_AT, len(segment))
            struct.pack_into("<Q", segment, THREAD_COUNT_AT, rings + 1)
    command = ["prlimit", f"--data={100 * MIB}", pertoken.path, "record", "--pid", engine.pid, "-o", "saved.ptk"]
    run(command, cwd=machine.cwd, env=machine.env, check=True)
    report = report_of(pertoken, "saved.ptk")
    assert report["phases"]["decode"]["steps"] == 3
    assert losses(report)["corrupt_input"] > 0
