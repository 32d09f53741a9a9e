"""docs/schema describes what the command prints. `report_of` checks every report that any test reads, so each probe
and each kind of trace is covered by its own tests."""

import jsonschema_rs
import pytest

from support.pins import PINS, RELEASES
from support.profiling import report_of
from support.schema import faults, load, parsed, parts
from support.traces import span, write_trace

RECORDING = PINS / RELEASES[0] / "run.ptk"


@pytest.mark.parametrize("name", ["report", "diff", "tune"])
def test_a_schema_is_valid_and_describes_every_key(name):
    jsonschema_rs.meta.validate(load(name))
    keys = {
        f"{path}.{key}": inner for path, each in parts(load(name)) for key, inner in each.get("properties", {}).items()
    }
    assert keys
    assert [key for key, inner in keys.items() if not inner.get("description")] == []


@pytest.mark.parametrize(
    "spoil",
    [
        lambda report: report.update(new=1),
        lambda report: report["lanes"][0]["phases"]["decode"]["ops"][0].update(new=1),
        lambda report: report["phases"]["decode"]["ledger_ns"].update(new=1),
        lambda report: report["losses"].update(new=1),
        lambda report: report["steps"][0].update(phase="new"),
    ],
)
def test_something_new_passes_for_consumers_but_not_for_these_tests(pertoken, spoil):
    report = report_of(pertoken, RECORDING, "--steps")
    spoil(report)
    assert jsonschema_rs.is_valid(load("report"), report)
    assert len(faults("report", report)) == 1


def test_the_report_of_a_live_run_and_of_a_cut_off_recording(pertoken, scripted_engine, tmp_path):
    script = "steps 60 slow 50 steps 60 request 5 reads 3 observe 7"
    done = pertoken("run", "-o", "run.ptk", "--json", "--every", 2, "--", scripted_engine, input=script, check=True)
    decode = parsed("report", done.stderr)["phases"]["decode"]
    assert decode["overhead"]["pairs"] > 0
    assert decode["slow_steps"]["slowest"]
    (tmp_path / "cut.ptk").write_bytes((tmp_path / "run.ptk").read_bytes()[:-1])
    assert report_of(pertoken, "cut.ptk")["losses"]["cut_off"] == 1


def test_diffs_of_recordings_and_of_traces(pertoken, tmp_path):
    gates = ["--max-regression", "5%", "--max-regression", "dispatches=0%"]
    diff = parsed("diff", pertoken("diff", RECORDING, RECORDING, "--json", *gates, "--by", "layer", check=True).stdout)
    assert [gate["phase"] for gate in diff["gates"]] == ["decode"] * 2 + ["mixed", "prefill"] * 2
    traces = [write_trace(tmp_path / f"{name}.json", [span("cpu_op", name, 0, 10)]) for name in ("add", "mul")]
    diff = parsed("diff", pertoken("diff", *traces, "--json", check=True).stdout)
    assert {op["name"] for op in diff["phases"]["other"]["ops"]} == {"add", "mul"}
