"""Scripts, dashboards and recordings that were made for any release work with today's command."""

import json
import re
import socket

import pytest

from devkit.paths import ROOT
from support.pins import PINS, RELEASES, check_pinned
from support.profiling import report_of
from support.schema import load, parsed, parts

OPTION = re.compile(r"^  (-\S+)(?: (\S+))?", re.MULTILINE)
EARLY_DRAFT_NS = 8814  # the first step of 0.1/run.ptk


def test_the_verbs_and_flags_are_what_was_released(pertoken):
    overview = pertoken("--help", check=True).stdout
    lines = []
    for verb in ("", *re.findall(r"^  (\w+)  ", overview.partition("Subcommands:")[2], re.MULTILINE)):
        for names, value in OPTION.findall(pertoken(*verb.split(), "--help", check=True).stdout):
            # A choice of words is a line for each, so that it can gain more.
            words = value.split("|") if "|" in value else ["VALUE" if value and value != "Excludes:" else ""]
            lines += [" ".join(f"pertoken {verb} {name} {word}".split()) for name in names.split(",") for word in words]
    check_pinned("command.txt", lines)


def test_the_environment_variables_are_what_was_released():
    read = re.compile(r'"(PERTOKEN(?!_PRIVATE)\w*)"')
    check_pinned(
        "environment.txt", [name for path in ROOT.glob("src/**/*.?pp") for name in read.findall(path.read_text())]
    )


def test_the_json_keys_and_csv_columns_are_what_was_released(pertoken):
    lines = []
    for name in ("report", "diff", "tune"):
        for path, each in parts(load(name)):
            lines += [
                f"{name} {path}.{key} {'always' if key in each.get('required', ()) else 'perhaps'} {form(inner)}"
                for key, inner in each.get("properties", {}).items()
            ]
            lines += [f"{name} {path} may be {json.dumps(word)}" for word in each.get("examples", ())]
    for table in ("steps", "ops"):
        flags = ["--format", "csv", "--table", table, "-o", "-"]
        header = pertoken("export", PINS / RELEASES[0] / "run.ptk", *flags, check=True).stdout.partition("\n")[0]
        lines += [f"csv {table} {column}" for column in header.split(",")]
    check_pinned("keys.txt", lines)


def form(schema: dict) -> str:
    inner = schema.get("items") or schema.get("additionalProperties")
    own = schema.get("$ref", "").replace("#/$defs/", "$") or json.dumps(
        schema.get("type", schema.get("const"))
    ).replace('"', "")
    return f"{own} of {form(inner)}" if inner else own


def test_the_routes_and_metrics_are_what_was_released(machine, released_program, tmp_path):
    # It takes no connection, and the first push is an hour away: it only turns the pusher's own metrics on.
    with socket.create_server(("127.0.0.1", 0)) as receiver:
        otlp = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{receiver.getsockname()[1]}",
            "OTEL_METRIC_EXPORT_INTERVAL": 3_600_000,
        }
        sidecar = machine.sidecar("--slow-step", "1h", "--recordings", tmp_path / "slow", env=otlp)
        assert machine.start([released_program(RELEASES[0], "engine.cpp", False)], {"PERTOKEN": 1}).wait(60) == 0
        scrape = sidecar.wait_for("pertoken_analysed_steps_total", 9)
        lines = [f"route {path}" for path in ("/metrics", "/healthz") if sidecar.get(path).status == 200]
    for name, kind in re.findall(r"^# TYPE ((?:pertoken|gen_ai)_\S+) (\w+)", scrape.text, re.MULTILINE):
        series = scrape.series(f"{name}_count" if kind == "histogram" else name)
        lines.append(f"{kind} {name}")
        lines += [f"label {name} {label}" for labels, _ in series for label in labels]
    check_pinned("metrics.txt", lines)


def missing(expected, found, path="") -> list[str]:
    """What `found` lacks of `expected`, or has otherwise. It may have more keys, and more metrics."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return [fault for key, value in expected.items() for fault in missing(value, found.get(key), f"{path}.{key}")]
    if path == ".metrics":
        return [f"{path}: no {each}" for each in expected if all(missing(each, other) for other in found)]
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return [
            fault
            for i, pair in enumerate(zip(expected, found, strict=True))
            for fault in missing(*pair, f"{path}[{i}]")
        ]
    wanted = pytest.approx(expected, rel=1e-12) if isinstance(expected, float) else expected
    return [] if found == wanted else [f"{path}: {found!r:.200} is not {expected!r:.200}"]


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_recording_gives_the_same_figures(pertoken, release):
    """It is of engine.cpp and then llama.cpp. reports.json has what its own release measured, without judgements."""
    recording = PINS / release / "run.ptk"
    for flags, expected in json.loads(recording.with_name("reports.json").read_text()).items():
        report = report_of(pertoken, recording, *flags.split())
        # The first release left out of its rates the time between steps, and a draft pass before the first main step.
        decode = report["lanes"][0]["phases"].get("decode", {})
        if release == "0.1" and "draft_ns" in decode:
            elapsed_ns = decode["wall_ns"] + decode["between_ns"] + decode["draft_ns"]
            decode["draft_ns"] -= EARLY_DRAFT_NS
            decode["tokens_per_second"] *= elapsed_ns / (elapsed_ns - EARLY_DRAFT_NS)
        for phases in (report["phases"], *(lane["phases"] for lane in report["lanes"])):
            for phase in (each for each in phases.values() if "tokens_per_second" in each and release == "0.1"):
                phase["tokens_per_second"] *= 1 + phase["between_ns"] / (phase["wall_ns"] + phase.get("draft_ns", 0))
            # And a mixed phase's rate was of the tokens that it emitted.
            if release == "0.1" and (mixed := phases.get("mixed")):
                mixed["tokens_per_second"] *= mixed["output_tokens"] / mixed["input_tokens"]
        assert missing(expected, report) == []
    run = parsed("diff", pertoken("diff", recording, recording, "--json", check=True).stdout)["before"][0]
    assert run["start_unix_ns"] > 1.7e18


def test_the_first_recording_holds_what_its_program_did(pertoken):
    report = report_of(pertoken, PINS / "0.1/run.ptk")
    decode = report["lanes"][0]["phases"]["decode"]
    # Two steps, each with a kernel of 600 ticks of 10 ns, and a collective and a copy of 100.
    matmul = next(op for op in decode["ops"] if op["name"] == "matmul")
    assert (matmul["count"], matmul["run_ns"], matmul["bytes"], matmul["flops"]) == (2, 12_000, 8192, 16_384)
    assert (decode["ledger_ns"]["comm"], decode["ledger_ns"]["transfer"]) == (2000, 2000)
    assert (decode["counts"]["cache_moves"], decode["reads"]["bytes"]) == (4, 8192)
    assert [each["choice"] for each in report["decisions"]] == ["64x64", "no"]


def test_step_on_says_that_it_cannot_change_a_recording(pertoken):
    recording = PINS / "0.1/run.ptk"
    done = pertoken("report", recording, "--step-on", "matmul", check=True)
    assert "Give --step-on to pertoken run" in done.stderr
    assert done.stdout == pertoken("report", recording, check=True).stdout


def test_a_changed_or_missing_figure_is_noticed():
    expected = {"steps": [{"wall_ns": 5, "lane": 0}], "metrics": [{"name": "a", "value": 1}]}
    more = {"steps": [{"wall_ns": 5, "lane": 0, "new": 1}], "metrics": [{"name": "b"}, {"name": "a", "value": 1}]}
    assert missing(expected, more) == []
    assert len(missing(expected, {"steps": [{"wall_ns": 6}], "metrics": [{"name": "a", "value": 2}]})) == 3
