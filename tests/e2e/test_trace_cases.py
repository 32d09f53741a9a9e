"""Traces that contradict themselves, or follow one producer's habits."""

import json
from pathlib import Path

import pytest

from support.devices import only_phase, says
from support.profiling import losses, report_of
from support.traces import span, write_trace

CASES = Path(__file__).with_name("cases")
US = 1000


def call(name: str, begin_us: int, end_us: int, correlation: int = 0) -> dict:
    return span("cuda_runtime", name, begin_us, end_us, correlation=correlation)


def kernel(name: str, begin_us: int, end_us: int, correlation: int) -> dict:
    return span("kernel", name, begin_us, end_us, pid=0, tid=7, correlation=correlation)


def decodes(count: int = 20) -> list[dict]:
    """Steps of 1 ms, each with three kernels of 200 µs and a wait for them."""
    events = []
    for step in range(count):
        at = 100_000 + 1000 * step
        events.append(span("user_annotation", "step[DECODE bs=1]", at, at + 1000))
        for i in range(3):
            events.append(call("cudaLaunchKernel", at + 10 * i, at + 10 * i + 5, 3 * step + i + 1))
            events.append(kernel(f"gemm{i}", at + 10 + 200 * i, at + 210 + 200 * i, 3 * step + i + 1))
        events.append(call("cudaDeviceSynchronize", at + 40, at + 615))
    return events


def the_kernel(events: list[dict], correlation: int) -> dict:
    return next(e for e in events if e["cat"] == "kernel" and e["args"]["correlation"] == correlation)


@pytest.fixture
def report(pertoken, tmp_path):
    return lambda events: report_of(pertoken, write_trace(tmp_path / "trace.json", events), "--steps")


def op_times(phase: dict) -> dict[str, float]:
    return {op["name"]: op["total_ns"] / phase["timed_steps"] / US for op in phase["ops"]}


def test_the_time_between_steps_counts_and_is_named(pertoken):
    decode = only_phase(report_of(pertoken, CASES / "between-steps.json"))
    assert decode["tokens_per_second"] == pytest.approx(10 / 0.037)
    assert decode["verdict"]["findings"][0]["subject"] == "schedule"


def test_a_kernel_that_outlasts_later_ones_of_its_stream_is_invalid(pertoken):
    found = report_of(pertoken, CASES / "overlong-kernel.json")
    decode = only_phase(found)
    assert decode["tokens_per_second"] == pytest.approx(1000)
    assert (losses(found), decode["steps"] - decode["timed_steps"]) == ({"invalid_timestamp": 1}, 1)
    assert op_times(decode) == {"gemm": 600, "scale": 20}
    assert says(found, "times that cannot be")


def test_a_kernel_that_starts_early_is_charged_from_its_predecessors_end(pertoken):
    assert op_times(only_phase(report_of(pertoken, CASES / "early-start.json"))) == {"matvec": 100, "norm": 2}


@pytest.mark.parametrize("skew_us", [-5000, -300, 300, 5000])
def test_a_skewed_device_clock_is_put_right(report, skew_us):
    events = decodes()
    for event in events:
        event["ts"] += skew_us * (event["cat"] == "kernel")
    found = report(events)
    decode = only_phase(found)
    assert (decode["timed_steps"], decode["ledger_ns"]["op"], losses(found)) == (20, 20 * 600 * US, {})
    assert decode["tokens_per_second"] == pytest.approx(1000, rel=0.001)
    assert says(found, "out of step")


@pytest.mark.parametrize("correlation", [31, 33, 60])
@pytest.mark.parametrize("change", [{"ts": -50_000}, {"ts": 50_000}, {"dur": 50_000}], ids=str)
def test_one_mistimed_kernel_costs_only_its_step(report, correlation, change):
    events = decodes()
    for key, amount in change.items():
        the_kernel(events, correlation)[key] += amount
    found = report(events)
    decode = only_phase(found)
    assert [step["index"] for step in found["steps"] if not step["timed"]] == [(correlation - 1) // 3]
    assert decode["tokens_per_second"] == pytest.approx(1000)
    assert (set(op_times(decode).values()), losses(found)) == ({200}, {"invalid_timestamp": 1})


def test_steps_whose_kernels_were_dropped_carry_no_verdict(report):
    events = [e for e in decodes() if e["cat"] != "kernel" or not 15 < e["args"]["correlation"] <= 45]
    found = report(events)
    decode = only_phase(found)
    assert (decode["timed_steps"], losses(found)) == (10, {"missed_op": 30})
    assert decode["tokens_per_second"] == pytest.approx(1000)
    assert (decode["ledger_ns"]["op"], decode["verdict"]["findings"]) == (10 * 600 * US, [])


def test_a_launch_into_a_graph_that_is_being_captured_lacks_nothing(report):
    capture = [call("cudaStreamBeginCapture", 100_700, 100_705), call("cudaLaunchKernel", 100_710, 100_715, 999)]
    found = report([*decodes(), *capture, call("cudaStreamEndCapture", 100_720, 100_725)])
    assert (only_phase(found)["timed_steps"], losses(found)) == (20, {})


def test_drafts_count_and_make_the_rate_a_floor(pertoken):
    decode = only_phase(report_of(pertoken, CASES / "draft-marks.json"))
    assert (decode["tokens_per_second"], decode["bounds"]) == (pytest.approx(400), {"output_tokens": "lower"})
    assert "at least 400 tokens/s" in pertoken("report", CASES / "draft-marks.json").stdout


def test_a_trace_that_perfetto_saved_again_keeps_its_launches(pertoken):
    found = report_of(pertoken, CASES / "resaved.json")
    decode = only_phase(found)
    assert (found["notes"], decode["timed_steps"], op_times(decode)) == ([], decode["steps"], {"gemm": 40})


def test_collectives_by_other_names_are_comm(report):
    events = [call("cudaLaunchKernel", 0, 5, 1), span("collective_comm", "allreduce", 100, 130)]
    events.append(kernel("void dpsk::ep::internode::dispatch<false, 8>(int)", 5, 55, 1))
    ledger = only_phase(report(events))["ledger_ns"]
    assert (ledger["comm"], ledger["op"]) == (80 * US, 0)


def test_in_a_jax_trace_only_xlas_ops_are_ops(report):
    events = []
    for step in range(3):
        at = 1000 * step
        events += [span("", "decode", at, at + 900, step_num=str(step)), span("", "Await", at + 50, at + 850)]
        events.append(span("", "dot.3", at + 100, at + 800, tid=10, hlo_op="dot.3"))
    found = report([*events, {}])
    assert (losses(found), only_phase(found)["steps"], op_times(only_phase(found))) == ({}, 3, {"dot.3": 700})


def test_arguments_may_come_only_on_an_end_event(report):
    def edges(event: dict) -> list[dict]:
        begin = {key: event[key] for key in ("cat", "name", "pid", "tid", "ts")}
        return [{**begin, "ph": "B"}, {**begin, "ph": "E", "ts": event["ts"] + event["dur"], "args": event["args"]}]

    jax = [span("", "decode", 0, 900, step_num="0"), span("", "dot", 100, 800, tid=10, hlo_op="dot")]
    copy = span("gpu_memcpy", "Memcpy HtoD", 100_700, 100_800, pid=0, tid=3, bytes=64, stream=7, device=1)
    for events in (jax, [*decodes(3), copy]):
        assert report([edge for event in events for edge in edges(event)]) == report(events)


@pytest.mark.parametrize(("has_python", "named"), [(True, "; loop.py(7): schedule alone is 5"), (False, "time\n")])
def test_a_verdict_names_what_fills_the_time_or_nothing(pertoken, tmp_path, has_python, named):
    events = []
    for at in range(0, 20_000, 2000):
        events += [
            span("user_annotation", "step[DECODE bs=1]", at, at + 2000),
            call("hipStreamIsCapturing", at, at + 1),
        ]
        events += [call("hipLaunchKernel", at + 1200, at + 1205, at + 1), kernel("gemm", at + 1210, at + 2000, at + 1)]
        events += [span("python_function", "/home/someone/loop.py(7): schedule", at + 10, at + 1190)] * has_python
        events += [span("python_function", "threading.py(1): wait", at, at + 2000, tid=10)]
    text = pertoken("report", write_trace(tmp_path / "trace.json", events)).stdout
    verdict = text[text.index("  verdict") :].splitlines(keepends=True)[0]
    assert "bound by host" in verdict
    assert named in verdict
    assert "someone" not in json.dumps(report_of(pertoken, "trace.json"))
