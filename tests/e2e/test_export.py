"""`pertoken export`, read back by Perfetto's engine and by Python's csv module."""

import csv
import json
import os
import pty
import select
import subprocess
from pathlib import Path

import pytest

from support import perfetto
from support.command import environment, run
from support.traces import device_events, real_trace, span, write_trace

AWKWARD = '=1+1,"é\\\n</script>\x1b[31m'


def step_events(number: int) -> list[dict]:
    """A graph launch of 10 us whose second kernel starts early, then a wait. A third kernel follows the step."""
    at, graph, extra = number * 1000, 10 * number + 1, 10 * number + 2
    events = [
        span("user_annotation", "step[DECODE bs=4]", at, at + 200),
        span("cuda_runtime", "cudaGraphLaunch", at + 10, at + 20, correlation=graph),
        span("kernel", "gemm", at + 30, at + 90, 0, 7, correlation=graph),
        span("kernel", AWKWARD, at + 70, at + 130, 0, 7, correlation=graph),
        span("cuda_runtime", "cudaStreamSynchronize", at + 20, at + 140),
    ]
    between = [
        span("cuda_runtime", "cudaLaunchKernel", at + 500, at + 505, correlation=extra),
        span("kernel", "between", at + 510, at + 515, 0, 7, correlation=extra),
    ]
    return events + between


@pytest.fixture
def trace(tmp_path) -> Path:
    return write_trace(tmp_path / "trace.json", [event for number in range(3) for event in step_events(number)])


def export(pertoken, source, *flags) -> Path:
    pertoken("export", source, "-o", "out", *flags, check=True)
    return pertoken.cwd / "out"


def read_csv(path: Path) -> list[dict]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def test_perfetto_has_every_slice_flow_and_count(pertoken, trace):
    rows = perfetto.query(
        export(pertoken, trace, "--format", "perfetto"),
        slices=("category, name, count(*), sum(dur), max(depth)", "slice where category != 'note' group by name"),
        tracks=("s.name, t.name", "slice s join track t on s.track_id = t.id where category = 'op' group by s.name"),
        flows=("a.name, b.name, b.ts - a.ts", "flow join slice a on slice_out = a.id join slice b on slice_in = b.id"),
        counts=("name, sum(value)", "counter join counter_track t on track_id = t.id group by name"),
        ledgers=("ts, extract_arg(arg_set_id, 'debug.op_ns')", "slice where category = 'step' order by ts"),
        threads=("pid, tid", "thread_track join thread using (utid) join process using (upid)"),
    )
    assert sorted(rows["slices"]) == [
        ["encode", "cudaGraphLaunch", 3, 30_000, 0],
        ["encode", "cudaLaunchKernel", 3, 15_000, 0],
        ["op", AWKWARD, 3, 120_000, 0],
        ["op", "between", 3, 15_000, 0],
        ["op", "gemm", 3, 180_000, 0],
        ["step", "decode", 3, 600_000, 0],
        ["sync", "cudaStreamSynchronize", 3, 360_000, 0],
    ]
    assert dict(rows["tracks"]) == {
        "gemm": "GPU 0: stream 7",
        "between": "GPU 0: stream 7",
        AWKWARD: "GPU 0: stream 7",
    }
    flows = [["cudaGraphLaunch", AWKWARD, 80_000], ["cudaGraphLaunch", "gemm", 20_000]]
    assert sorted(rows["flows"]) == sorted(3 * [*flows, ["cudaLaunchKernel", "between", 10_000]])
    assert dict(rows["counts"]) == {"lane 0 dispatches": 6, "lane 0 sync_waits": 3, "lane 0 sync_wait_ns": 360_000}
    assert rows["ledgers"] == [[0, 100_000], [1_000_000, 100_000], [2_000_000, 100_000]]
    assert rows["threads"] == [[9, 9]]


def test_perfetto_nests_spans_only_where_they_nest_and_finds_a_start_for_every_flow(pertoken, tmp_path):
    events = [
        span("user_annotation", "outer", 0, 100),
        span("user_annotation", "inner", 0, 50),
        span("user_annotation", "astride", 40, 120),
        # A driver call inside a runtime call has no span of its own.
        span("cuda_runtime", "cudaLaunchKernel", 10, 20),
        span("cuda_driver", "cuLaunchKernel", 12, 18, correlation=1),
        span("kernel", "at once", 12, 12, 0, 7, correlation=1),
    ]
    rows = perfetto.query(
        export(pertoken, write_trace(tmp_path / "trace.json", events), "--format", "perfetto"),
        spans=("name, ts, dur, depth", "slice where category in ('host', 'encode') order by ts, depth"),
        flows=("a.name, a.ts, b.name", "flow join slice a on slice_out = a.id join slice b on slice_in = b.id"),
    )
    assert rows["spans"] == [
        ["outer", 0, 100_000, 0],
        ["inner", 0, 50_000, 1],
        ["cudaLaunchKernel", 10_000, 10_000, 2],
        ["astride", 40_000, 80_000, 0],
    ]
    assert rows["flows"] == [["launch", 12_000, "at once"]]


def test_perfetto_gives_hundreds_of_overlapping_slices_the_fewest_tracks(pertoken, tmp_path):
    events = [span("op", "k", at, at + 300) for at in range(1000)]
    rows = perfetto.query(
        export(pertoken, write_trace(tmp_path / "trace.json", events), "--format", "perfetto"),
        ops=("count(*), min(dur), max(dur), count(distinct track_id)", "slice where category = 'op'"),
    )
    assert rows["ops"] == [[1000, 300_000, 300_000, 300]]


def test_perfetto_has_all_the_device_time_of_a_real_trace(pertoken):
    source = real_trace("h100_qwen05b")
    rows = perfetto.query(
        export(pertoken, source, "--format", "perfetto"),
        work=("count(*), sum(dur)", "slice where category in ('op', 'comm', 'transfer')"),
        flows=("count(*)", "flow"),
        notes=("name", "slice where name glob 'Lost*'"),
    )
    events = device_events(source)
    assert rows["work"] == [[len(events), sum(event["dur"] for event in events) * 1000]]
    assert rows["flows"] == [[1198]]
    assert rows["notes"] == [["Lost: unlinked_op 509"]]


def test_a_recording_of_llama_cpp_exports_every_op(pertoken, llama, model):
    engine = [*llama().completion, "-m", model("small", "--layers", 2), "-p", "hi", "-n", 4, "-t", 1, "--ignore-eos"]
    pertoken("run", "-o", "run.ptk", "--", *engine, check=True)
    lanes = json.loads(pertoken("report", "run.ptk", "--json", check=True).stdout)["lanes"]
    phases = [phase for lane in lanes for phase in lane["phases"].values()]
    table = read_csv(export(pertoken, "run.ptk", "--format", "csv", "--table", "ops"))
    in_ledgers = [int(row["ledger_ns"]) for row in table if row["ledger_ns"] and row["line"] == "op"]
    assert sum(in_ledgers) == sum(phase["ledger_ns"].get("op", 0) for phase in phases) > 0

    rows = perfetto.query(
        export(pertoken, "run.ptk", "--format", "perfetto"),
        work=("count(*), sum(dur)", "slice where category in ('op', 'comm', 'transfer')"),
        steps=("count(*), sum(dur)", "slice where category = 'step'"),
    )
    assert rows["work"] == [[len(table), sum(int(row["run_ns"]) for row in table)]]
    assert rows["steps"] == [[sum(phase[key] for phase in phases) for key in ("steps", "wall_ns")]]


def test_the_steps_table_is_the_reports_ledger(pertoken, trace):
    rows = read_csv(export(pertoken, trace, "--format", "csv"))
    steps = json.loads(pertoken("report", trace, "--json", "--steps", check=True).stdout)["steps"]
    assert [row["begin_ns"] for row in rows] == ["0", "1000000", "2000000"]
    assert [step["begin_ns"] for step in steps] == [0, 1_000_000, 2_000_000]
    (alone,) = json.loads(pertoken("report", trace, "--json", "--step", 2, check=True).stdout)["steps"]
    assert alone["begin_ns"] == 2_000_000
    for row, step in zip(rows, steps, strict=True):
        assert {line: int(row[f"{line}_ns"]) for line in step["ledger_ns"]} == step["ledger_ns"]
    expected = {"phase": "decode", "output_tokens": "4", "wall_ns": "200000", "op_ns": "100000", "gap_ns": "10000"}
    expected |= {"sync_ns": "10000", "dispatches": "2", "cold_allocs": "0", "read_ns": "", "barriers": ""}
    assert rows[0].items() >= expected.items()


def test_the_ops_table_keeps_names_as_data(pertoken, trace):
    rows = read_csv(export(pertoken, trace, "--format", "csv", "--table", "ops", "--range", "1:2"))
    assert [(row["step"], row["name"], row["begin_ns"], row["run_ns"], row["ledger_ns"]) for row in rows] == [
        ("1", "gemm", "1030000", "60000", "60000"),
        ("1", "'" + AWKWARD, "1090000", "40000", "40000"),
        ("", "between", "1510000", "5000", ""),
        ("2", "gemm", "2030000", "60000", "60000"),
        ("2", "'" + AWKWARD, "2090000", "40000", "40000"),
    ]


@pytest.mark.parametrize("name", ["+1", "-1", "@A1", "\t=1", "\r=1", "  =1"])
def test_no_name_becomes_a_formula(pertoken, tmp_path, name):
    source = write_trace(tmp_path / "trace.json", [span("kernel", name, 0, 1)])
    assert read_csv(export(pertoken, source, "--format", "csv", "--table", "ops"))[0]["name"] == "'" + name


def test_a_failed_export_leaves_existing_files_alone(pertoken, trace, tmp_path):
    (tmp_path / "out").write_text("precious")
    (tmp_path / "broken.json").write_text('[{"ph" "X"}]')
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    for arguments, cause in [
        (["broken.json", "-o", "out"], "byte 7"),
        ([trace, "-o", "out", "--range", "7:9"], "its steps are 0 to 2"),
        ([trace, "-o", "./trace.json"], "the input"),
    ]:
        result = pertoken("export", "--format", "perfetto", *arguments)
        assert (result.returncode, cause in result.stderr) == (2, True), result.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_long_read_shows_progress_on_a_terminal_and_clears_it(pertoken):
    ours, theirs = pty.openpty()
    events = (json.dumps({"ph": "i", "name": "x" * 1000}) + ",").encode() * 200
    command = [pertoken.path, "report", "/dev/stdin", "--json"]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": environment({"TERM": "xterm"})}
    with subprocess.Popen(command, stderr=theirs, **options) as process:
        process.stdin.write(b"[")
        shown = b""
        while b"Reading" not in shown:
            process.stdin.write(events)
            if select.select([ours], [], [], 0.05)[0]:
                shown += os.read(ours, 4096)
        output, _ = process.communicate(b"]")
    while not shown.endswith(b"\r\x1b[K"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert json.loads(output)["phases"] == {}


def test_perfetto_has_the_metrics(machine, pertoken, tmp_path):
    machine.run("run", "-o", "run.ptk", "--", machine.engine_program, input="steps 2 add 3 observe 24 observe 26\n")
    pertoken("export", "run.ptk", "--format", "perfetto", "-o", "run.pftrace", check=True)
    found = perfetto.query(
        tmp_path / "run.pftrace",
        values=("name, value", "counter join counter_track t on t.id = track_id"),
        tiles=("key, int_value", "slice join args using (arg_set_id) where name = 'tiles'"),
    )
    assert dict(found["values"]).items() >= {'fusions{service="toy"}': 3, "level": -1.5}.items()
    assert dict(found["tiles"]).items() >= {"debug.count": 2, "debug.sum": 50, "debug.max": 26}.items()


def test_each_slot_has_a_track_with_its_requests(pertoken, build_dir, tmp_path):
    run([build_dir / "tests/made_up_server", tmp_path / "run.ptk", 12], check=True)
    rows = json.loads(pertoken("report", "run.ptk", "--json", "--requests", check=True).stdout)["requests"]
    pertoken("export", "run.ptk", "--format", "perfetto", "-o", "run.pftrace", check=True)
    columns = "extract_arg(arg_set_id, 'debug.request'), track.name, sum(dur)"
    source = f"slice join track on track_id = track.id where category = 'request' group by {columns.rpartition(',')[0]}"
    found = {
        (number, track.partition(" (")[0]): ns
        for number, track, ns in perfetto.query(tmp_path / "run.pftrace", all=(columns, source))["all"]
    }
    for row in rows:
        assert found[row["index"], "lane 0 queue"] == row["queue_ns"]
        assert found[row["index"], f"lane 0 slot {row['slot']}"] == row["latency_ns"] - row["queue_ns"]
