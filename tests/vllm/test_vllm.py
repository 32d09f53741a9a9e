"""An unmodified program on vLLM's CPU build, whose scheduler and worker are processes of their own."""

import json
import os
from pathlib import Path

import pytest

from devkit import python
from support.command import Program, run
from support.production import Machine
from support.profiling import losses, report_of

PROGRAM = Path(__file__).with_name("scenes.py")
REQUESTS = {"healthy": 1, "cached": 2, "slow_processor": 1, "queueing": 8, "edited_prompt": 4}


def command(*scenes: str) -> list:
    return [os.environ["PERTOKEN_DEV_VLLM"], PROGRAM, python.smollm(), *scenes]


def results_in(output: str) -> dict:
    return json.loads(output.rpartition("RESULTS")[2].splitlines()[0])


class Recorded:
    def __init__(self, pertoken: Program) -> None:
        self.pertoken = pertoken
        finished = pertoken(
            "run", "-o", "run.ptk", "--", *command(*REQUESTS), env=python.VLLM_ENV, check=True, timeout=800
        )
        self.results = results_in(finished.stdout)
        self.report = report_of(pertoken, "run.ptk", "--requests", "--steps")
        rows = iter(self.report["requests"])
        self.rows = {scene: [next(rows) for _ in range(count)] for scene, count in REQUESTS.items()}

    def lane(self, scene: str) -> dict:
        """In a report of that scene's steps alone."""
        rows = self.rows[scene]
        steps = f"{min(row['steps'][0] for row in rows)}:{max(row['steps'][1] for row in rows)}"
        [lane] = report_of(self.pertoken, "run.ptk", "--range", steps)["lanes"]
        return lane


@pytest.fixture(scope="module")
def pertoken_path() -> Path:
    return Path(os.environ["PERTOKEN_BUILD_DIR"], "bin/pertoken")


@pytest.fixture(scope="module")
def ran(pertoken_path, tmp_path_factory) -> Recorded:
    return Recorded(Program(pertoken_path, tmp_path_factory.mktemp("vllm")))


def test_the_output_is_unchanged(ran):
    alone = results_in(run(command("healthy"), env=python.VLLM_ENV, check=True, timeout=800).stdout)
    assert ran.results["healthy"][0]["tokens"] == alone["healthy"][0]["tokens"]


def test_each_request_has_vllms_own_tokens_and_wait(ran):
    assert losses(ran.report) == {}
    for scene, rows in ran.rows.items():
        for row, own in zip(rows, ran.results[scene], strict=True):
            assert (row["output_tokens"], row["cached_tokens"]) == (len(own["tokens"]), own["cached"])
            # vLLM's own figure leaves out the way to its scheduler.
            assert row["queue_ns"] / 1e9 >= own["queue"] - 0.02
    assert ran.rows["cached"][1]["cached_tokens"] > 0


def test_a_healthy_run_is_the_workers_modules(ran):
    decode = ran.lane("healthy")["phases"]["decode"]
    assert decode["tokens_per_second"] == pytest.approx(47 / ran.results["healthy"][0]["decoding"], rel=0.1)
    assert decode["ledger_ns"]["host"] < decode["wall_ns"] / 10
    assert {op["name"]: op["count"] for op in decode["ops"]}["model.layers.*.mlp.down_proj"] == 47 * 30


def test_a_slow_logits_processor_is_named(ran):
    top = ran.lane("slow_processor")["phases"]["decode"]["verdict"]["findings"][0]
    assert (top["kind"], top["caller"]["function"], top["caller"]["file"]) == (
        "sampling",
        "BanWords.apply",
        "scenes.py",
    )


@pytest.mark.parametrize(("scene", "kind"), [("queueing", "queueing"), ("edited_prompt", "repeated_prefill")])
def test_a_planted_cause_is_the_top_finding(ran, scene, kind):
    assert ran.lane(scene)["requests"]["findings"][0]["kind"] == kind


def test_the_sidecar_exports_it_and_its_flight_recorder_has_the_workers_ops(pertoken_path, tmp_path):
    machine = Machine(pertoken_path, Path(), tmp_path)
    try:
        sidecar = machine.sidecar("--slow-step", "50ms", "--recordings", "saved")
        run(command("slow_processor"), env=machine.attaching() | python.VLLM_ENV, check=True, timeout=800)
        scrape = sidecar.wait_for("pertoken_op_calls_total", 24 * 30, op="model.layers.*.mlp.down_proj")
        assert scrape.total("pertoken_output_tokens_total") == 24
        assert scrape.total("pertoken_request_queue_time_seconds_count") == 1
        sidecar.stop()
    finally:
        machine.close()
    saved = [report_of(Program(pertoken_path, tmp_path), path) for path in (tmp_path / "saved").iterdir()]
    ops = {op["name"] for report in saved for phase in report["phases"].values() for op in phase["ops"]}
    assert "model.layers.*.mlp.down_proj" in ops
