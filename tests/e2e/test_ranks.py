"""A run of several ranks, from several files or from Nsight Systems' export."""

import gzip
import json
import shutil
import sqlite3
import tarfile
from contextlib import closing

import pytest

from devkit.paths import ROOT
from support.devices import only_phase, says
from support.profiling import losses, report_of
from support.traces import real_trace, span

US = 1000
START_US = 1_800_000_000_000_000


def write_rank(folder, rank: int, *, clock_us: int = 0, states_rank: bool = True):
    """Ten steps. Rank 1 computes for 300 µs longer than the others, and then all end a collective of 100 µs."""
    events = []
    for step in range(10):
        at, late = START_US + clock_us + 1000 * step, 300 * (rank == 1)
        events.append(span("user_annotation", "step[DECODE bs=1]", at, at + 1000))
        for i, (name, begin, end) in enumerate(
            [("gemm", 10, 500 + late), ("ncclDevKernel_AllReduce", 500 + late, 900)]
        ):
            events.append(
                span("cuda_runtime", "cudaLaunchKernel", at + 4 * i, at + 4 * i + 1 + rank, correlation=2 * step + i)
            )
            events.append(span("kernel", name, at + begin, at + end, pid=0, tid=7, correlation=2 * step + i))
    header = {"distributedInfo": {"rank": rank, "world_size": 3}} if states_rank else {}
    folder.mkdir(exist_ok=True)
    path = folder / f"rank{rank}.json.gz"
    path.write_bytes(gzip.compress(json.dumps({**header, "traceEvents": events}).encode()))
    return path


def waits(report: dict) -> dict:
    return {rank["rank"]: {wait["for_rank"]: wait["comm_ns"] for wait in rank["waits"]} for rank in report["ranks"]}


@pytest.mark.parametrize("clock_us", [0, 2345])
@pytest.mark.parametrize("states_rank", [True, False])
def test_the_late_rank_is_named_with_the_others_waits(pertoken, tmp_path, clock_us, states_rank):
    for rank in range(3):
        write_rank(tmp_path / "run", rank, clock_us=clock_us * (rank == 2), states_rank=states_rank)
    report = report_of(pertoken, "run")
    assert (report["late_rank"], waits(report)) == (1, {0: {1: 3000 * US}, 1: {}, 2: {1: 3000 * US}})
    assert [rank["ledger_ns"]["comm"] for rank in report["ranks"]] == [4000 * US, 1000 * US, 4000 * US]
    assert [device["ops"] for device in report["devices"]] == [20, 20, 20]
    assert only_phase(report)["tokens_per_second"] == pytest.approx(1000)
    assert (
        "The others wait most for rank 1: 6.00 ms in all, or 75.0% of their comm." in pertoken("report", "run").stdout
    )


def test_files_a_folder_and_an_archive_give_one_report(pertoken, tmp_path):
    files = [write_rank(tmp_path / "run", rank) for rank in range(3)]
    with tarfile.open(tmp_path / "run.tar.xz", "w:xz") as archive:
        archive.add(tmp_path / "run", "run")
    whole = report_of(pertoken, "run")
    assert report_of(pertoken, *reversed(files)) == report_of(pertoken, "run.tar.xz") == whole
    piped = pertoken("report", "-", "--json", input=(tmp_path / "run.tar.xz").read_bytes(), text=False, check=True)
    assert json.loads(piped.stdout) == whole

    (tmp_path / "run/config.json").write_text('{"layers": 3}')
    shutil.copy(files[0], tmp_path / "run/rank0.spare")
    cluttered = report_of(pertoken, "run")
    assert {**cluttered, "notes": whole["notes"]} == whole
    assert says(cluttered, "config.json")
    assert says(cluttered, "rank0.spare was left out")


@pytest.mark.parametrize(("states_rank", "message"), [(True, "are both rank 0"), (False, "ends before")])
def test_two_runs_are_not_taken_for_one(pertoken, tmp_path, states_rank, message):
    runs = [write_rank(tmp_path / f"{us}", 0, clock_us=us, states_rank=states_rank) for us in (0, 60_000_000)]
    result = pertoken("report", *runs)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_two_real_ranks_keep_their_own_figures(pertoken):
    files = [real_trace(f"two_ranks/rank-{rank}") for rank in (0, 1)]
    report = report_of(pertoken, files[0].parent)
    assert [(d["span_ns"], d["busy_ns"]) for d in report["devices"]] == [
        (1222847 * US, 547656 * US),
        (1231186 * US, 580050 * US),
    ]
    alone = [only_phase(report_of(pertoken, file))["ledger_ns"] for file in files]
    assert [rank["ledger_ns"] for rank in report["ranks"]] == alone
    # The four collectives that both ranks end together and rank 1 joins last.
    assert report["late_rank"] == 1
    assert report["ranks"][0]["waits"][0]["run_ns"] == (4859 + 3357 + 22320 + 1481) * US
    assert says(report, "The run had 128 ranks")


def test_a_real_nsight_export_has_its_gpus_busy_times(pertoken):
    path = ROOT.parent / "shared/traces/nsight_h100_2gpu.sqlite"
    if not path.is_file():
        pytest.skip(f"{path} is absent: real traces are not part of this repository")
    report = report_of(pertoken, path)
    assert [(d["ops"], d["busy_ns"], d["span_ns"]) for d in report["devices"]] == [
        (2184, 962_890_247, 969_447_605),
        (2184, 962_810_705, 969_258_578),
    ]
    assert [rank["timed_steps"] for rank in report["ranks"]] == [1, 1]


@pytest.fixture
def nsight(tmp_path):
    """An export of ten tokens, each with two layers. It holds the program's environment, as real ones do."""
    path, process = tmp_path / "a?b #1.sqlite", 1 << 48 | 111 << 24
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript("""
            create table StringIds (id integer primary key, value);
            insert into StringIds values (1, 'gemm'), (2, 'cudaLaunchKernel_v7000'), (3, 'layer'), (4, 'TOKEN=secret');
            create table META_DATA_CAPTURE (name, value);
            insert into META_DATA_CAPTURE values ('PROCESS_0:ENVIRONMENT_VARIABLE', 'TOKEN=secret');
            create table CUPTI_ACTIVITY_KIND_KERNEL
                (start, end, deviceId, streamId, correlationId, globalPid, demangledName);
            create table CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
            create table NVTX_EVENTS (start, end, eventType, text, textId, globalTid);""")
        for launch in range(20):
            at, thread = 1000 * US * (launch // 2) + 400 * US * (launch % 2), process | 5
            if launch % 2 == 0:
                row = (at, at + 1000 * US, f"token {launch // 2}", thread)
                db.execute("insert into NVTX_EVENTS values (?, ?, 59, ?, null, ?)", row)
            db.execute("insert into NVTX_EVENTS values (?, ?, 59, null, 3, ?)", (at + US, at + 400 * US, thread))
            row = (at + 2 * US, at + 5 * US, thread, launch)
            db.execute("insert into CUPTI_ACTIVITY_KIND_RUNTIME values (?, ?, ?, ?, 2)", row)
            row = (at + 9 * US, at + 309 * US, launch, process)
            db.execute("insert into CUPTI_ACTIVITY_KIND_KERNEL values (?, ?, 0, 7, ?, ?, 1)", row)
    return path


def test_nvtx_ranges_are_the_steps_of_an_nsight_export(pertoken, nsight):
    report = report_of(pertoken, nsight)
    phase = only_phase(report)
    assert (phase["timed_steps"], phase["ledger_ns"]["op"], losses(report)) == (10, 6000 * US, {})
    assert only_phase(report_of(pertoken, nsight, "--step-on", "layer"))["steps"] == 20
    piped = pertoken("report", "-", "--json", input=gzip.compress(nsight.read_bytes()), text=False, check=True)
    assert json.loads(piped.stdout) == report
    assert [path.name for path in nsight.parent.iterdir()] == [nsight.name]


def test_no_output_holds_an_exports_environment(pertoken, nsight):
    for verb, *flags in (("report", "--full"), ("report", "--json"), ("report", "--html", "-")):
        assert "secret" not in pertoken(verb, nsight, *flags, check=True).stdout


def test_an_export_that_is_cut_off_is_refused(pertoken, nsight):
    nsight.write_bytes(nsight.read_bytes()[:9000])
    result = pertoken("report", nsight)
    assert (result.returncode, result.stdout) == (2, "")
    assert "damaged, cut off" in result.stderr


def test_diff_compares_the_same_rank_on_both_sides_and_names_it(pertoken, tmp_path):
    for folder, ranks in (("all", (0, 1, 2)), ("two", (0, 1))):
        for rank in ranks:
            write_rank(tmp_path / folder, rank)
    # Rank 1 is the busiest only on one side, where it has an extra step.
    path = tmp_path / "two/rank1.json.gz"
    trace = json.loads(gzip.decompress(path.read_bytes()))
    trace["traceEvents"].append(span("user_annotation", "step[DECODE bs=1]", START_US - 5000, START_US))
    path.write_bytes(gzip.compress(json.dumps(trace).encode()))
    diff = json.loads(pertoken("diff", "all", "two", "--json", check=True).stdout)
    op = diff["phases"]["decode"]["ledger_ns"]["op"]
    assert op["before"] == op["after"] == 490 * US
    assert sum("compares rank 0" in warning for warning in diff["warnings"]) == 1
