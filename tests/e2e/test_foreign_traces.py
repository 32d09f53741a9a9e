"""`pertoken report` on other tools' traces. Expected figures are published ones, or worked out here from the file."""

import gzip
import json
import random
import re
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from devkit import trace_tools
from support.command import run
from support.profiling import losses, report_of
from support.traces import device_events, load_exactly, real_trace, span, write_trace


def report(pertoken, path, *flags) -> dict:
    return report_of(pertoken, path, "--steps", *flags)


@pytest.mark.parametrize(
    ("name", "span_ns", "busy_ns"),
    [
        ("vllm_decode", 10_743_182, 10_717_697),
        ("sglang_decode", 473_749_943, 9_772_929),
        ("h100_bert_small", 3_907_825, 309_438),
        ("event_sync_multi_stream", 19_506_000, 372_000),
        ("amd_mi250", 8_911_887, 149_042),
    ],
)
def test_device_times_match_the_published_ones(pertoken, name, span_ns, busy_ns):
    [device] = report(pertoken, real_trace(name))["devices"]
    assert device["ops"] == len(device_events(real_trace(name)))
    # TraceLens, which publishes the first three, computes in doubles.
    assert (device["span_ns"], device["busy_ns"]) == pytest.approx((span_ns, busy_ns), abs=100)


@pytest.mark.parametrize(
    ("name", "phase", "tokens", "window_ms", "ledger_ms"),
    [
        ("vllm_decode", "decode", 32, 10.74, {"op": 10.72, "gap": 0.03}),
        ("sglang_decode", "decode", 32, 10.45, {"op": 9.76, "gap": 0.03, "encode": 0.32, "host": 0.32}),
        ("h100_bert_small", "other", 0, 4.43, {"op": 0.31, "gap": 0.10, "encode": 0.34, "host": 3.67}),
        ("h100_qwen05b", "other", 0, 35.18, {"op": 31.90, "gap": 1.79, "encode": 0.18, "host": 1.30}),
    ],
)
def test_ledgers_leave_out_the_wait_for_earlier_work(pertoken, name, phase, tokens, window_ms, ledger_ms):
    result = report(pertoken, real_trace(name))["phases"][phase]
    assert (result["steps"], result["input_tokens"], result["output_tokens"]) == (1, tokens, tokens)
    assert result["wall_ns"] / 1e6 == pytest.approx(window_ms, abs=0.006)
    assert sum(result["ledger_ns"].values()) == result["wall_ns"]
    for line, ns in result["ledger_ns"].items():
        assert ns / 1e6 == pytest.approx(ledger_ms.get(line, 0), abs=0.011 if line in ledger_ms else 0.03), line
    assert result["verdict"]["bound"] == max(ledger_ms, key=ledger_ms.get)


def test_work_with_no_launch_record_counts_only_toward_its_device(pertoken):
    result = report(pertoken, real_trace("h100_qwen05b"))
    assert losses(result) == {"unlinked_op": 1707 - 1198}
    assert result["devices"][0]["busy_ns"] == pytest.approx(45_647_000, abs=1000)
    ledger = result["phases"]["other"]["ledger_ns"]
    assert ledger["op"] + ledger["transfer"] == pytest.approx(31_905_483, abs=100)


def test_kernels_can_be_told_apart_and_grouped_by_the_op_that_launched_them(pertoken):
    trace = real_trace("h100_qwen05b")
    assert "  elementwise_kernel<128, 4, gpu_kernel_impl" in pertoken("report", trace, check=True).stdout
    events = load_exactly(trace)["traceEvents"]
    ids = {event["args"]["External id"] for event in events if event["name"] == "aten::mm" and event["ph"] == "X"}
    launched = [event for event in device_events(trace) if event["args"].get("External id") in ids]
    groups = report(pertoken, trace, "--by", "tensor")["phases"]["other"]["grouped_ops"]
    assert {group["name"]: group["count"] for group in groups}["aten::mm"] == len(launched) > 0


def test_a_last_mark_that_launches_nothing_is_not_timed(pertoken):
    result = report(pertoken, real_trace("amd_mi250"))["phases"]["other"]
    assert (result["steps"], result["timed_steps"]) == (2, 1)


def test_a_trace_with_no_device_events_says_so(pertoken):
    assert report(pertoken, real_trace("cpu_only"))["devices"] == []
    assert "no device events" in pertoken("report", real_trace("cpu_only"), check=True).stdout


def dump(trace: object, number: str = "{}", **options) -> str:
    """JSON in which no time has passed through a double. `number` spells each of them."""
    text = json.dumps(trace, default=lambda value: f"<<{number.format(value)}>>".replace('"', "'"), **options)
    return re.sub(r'"<<(.*?)>>"', lambda match: match[1].replace("'", '"'), text)


def with_events(trace: dict, events: list[dict]) -> str:
    return dump({**trace, "traceEvents": events})


def shuffled(events: list[dict]) -> list[dict]:
    return random.Random(1).sample(events, len(events))


def as_begins_and_ends(trace: dict) -> list[dict]:
    events = []
    for event in trace["traceEvents"]:
        if event["ph"] == "X":
            begin = {key: value for key, value in event.items() if key != "dur"} | {"ph": "B"}
            end = {key: event[key] for key in ("pid", "tid", "name")} | {"ph": "E", "ts": event["ts"] + event["dur"]}
            events += [begin, end]
        else:
            events.append(event)
    return events


def at_epoch_size(trace: dict) -> list[dict]:
    base_us = Decimal(trace["baseTimeNanoseconds"]) / 1000
    return [{**event, "ts": event["ts"] + base_us} for event in trace["traceEvents"]]


def in_two_members(text: bytes) -> bytes:
    return gzip.compress(text[:1001], 1) + gzip.compress(text[1001:], 1)


SPELLINGS = {
    "compact": lambda trace: dump(trace, separators=(",", ":")),
    "byte-order mark and CRLF": lambda trace: "\ufeff" + dump(trace, indent="\t").replace("\n", "\r\n"),
    "UTF-16": lambda trace: dump(trace).encode("utf-16"),
    "sorted keys": lambda trace: dump(trace, sort_keys=True),
    "shuffled": lambda trace: with_events(trace, shuffled(trace["traceEvents"])),
    "numbers as strings": lambda trace: dump(trace, number='"{}"'),
    "exponents": lambda trace: dump(trace, number="{:E}"),
    "begins and ends": lambda trace: with_events(trace, as_begins_and_ends(trace)),
    "shuffled begins and ends": lambda trace: with_events(trace, shuffled(as_begins_and_ends(trace))),
    "epoch times": lambda trace: with_events(trace, at_epoch_size(trace)),
    "two gzip members": lambda trace: in_two_members(dump(trace).encode()),
}


@pytest.mark.parametrize("name", ["h100_bert_small", "sglang_decode"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_spelling_of_a_file_changes_nothing(pertoken, tmp_path, name, spelling):
    content = SPELLINGS[spelling](load_exactly(real_trace(name)))
    (tmp_path / "trace").write_bytes(content.encode() if isinstance(content, str) else content)
    respelled, original = report(pertoken, "trace"), report(pertoken, real_trace(name))
    for key in ("phases", "devices", "steps", "losses"):
        assert respelled[key] == original[key]


def test_cut_gzip_data_is_read_and_damaged_data_is_refused(pertoken, tmp_path):
    events = [span("kernel", f"k{i}", i, i + 1) for i in range(2000)]
    packed = gzip.compress(json.dumps(events).encode())
    (tmp_path / "cut").write_bytes(packed[: len(packed) // 2])
    result = report(pertoken, "cut")
    assert losses(result) == {"cut_off": 1}
    assert 500 < result["devices"][0]["ops"] < 1500

    (tmp_path / "damaged").write_bytes(packed[:-8] + bytes(4) + packed[-4:])
    refused = pertoken("report", "damaged")
    assert refused.returncode == 2
    assert "gzip data is damaged" in refused.stderr


def test_overlapping_kernels_under_an_annotation_are_busy_once(pertoken, tmp_path):
    events = [span("kernel", "a", 0, 60, 0, 7), span("kernel", "b", 40, 100, 0, 8)]
    trace = write_trace(tmp_path / "trace", [*events, span("gpu_user_annotation", "forward", 0, 100, 0, 7)])
    result = report(pertoken, trace)
    assert result["devices"][0]["busy_ns"] == result["phases"]["other"]["ledger_ns"]["op"] == 100_000


def test_step_on_names_the_steps_of_a_plain_trace(pertoken, tmp_path):
    events = [
        span("", "token", 0, 10),
        span("", "matmul", 1, 7),
        span("sample", "top-k", 7, 9),
        span("", "token", 20, 25),
    ]
    trace = write_trace(tmp_path / "trace", [*events, span("", "matmul", 20, 24)])
    assert len(report(pertoken, trace)["steps"]) == 1
    result = report(pertoken, trace, "--step-on", "token")["phases"]["other"]
    assert result["ledger_ns"] == {"op": 10_000, "sample": 2000, "host": 3000}
    refused = pertoken("report", trace, "--step-on", "decode")
    assert refused.returncode == 2
    assert '"token" (2)' in refused.stderr


@pytest.mark.extra
def test_an_onnx_runtime_profile_has_a_step_for_each_run(pertoken, tmp_path):
    script = Path(__file__).with_name("support") / "onnx_profile.py"
    profile = tmp_path / run([trace_tools.onnx_runtime(), script], cwd=tmp_path, check=True).stdout.strip()
    events = json.loads(profile.read_text())
    op_ns = Counter()
    for event in events:
        if event["name"].endswith("_kernel_time"):
            op_ns[event["args"]["op_name"]] += event["dur"] * 1000

    result = report(pertoken, profile)
    runs_ns = [event["dur"] * 1000 for event in events if event["name"] == "model_run"]
    # Starts and durations are each cut to whole microseconds, so neighbours can overlap by one.
    assert [step["wall_ns"] for step in result["steps"]] == pytest.approx(runs_ns, abs=1000)
    ops = result["phases"]["other"]["ops"]
    assert {op["name"]: op["count"] for op in ops} == {"MatMul": 10, "Softmax": 5}
    assert {op["name"]: op["total_ns"] for op in ops} == pytest.approx(op_ns, abs=10_000)
