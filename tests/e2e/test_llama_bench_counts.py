"""Whatever llama-bench is asked, the report has as prefill and decode just what llama-bench measures."""

import json
import shutil

import pytest

from devkit.engines import CURRENT
from support.profiling import profile

OPTIONS = [
    "-p 16 -n 8 -d 1024",
    "-p 64 -n 4 -d 0,64,300",
    "-p 512 -n 0 -d 0,512 -b 256",
    "-p 16 -n 4 -d 8-64*2,100-200+100",
    "-p 0 -n 0 -pg 16,4 -d 0,32",
    "-p 9 -n 4 -b 8",
    "-p 5 -n 3 -b 1 -ub 1",
    "-p 40 -n 4 -ub 8 -t 1,2",
    "-p 16 -n 4 -d 0,40 --no-warmup",
    "-p 16 -n 0 --embeddings 1",
    "-p 16 -n 4 -fa 0,1 -ctk f16,bf16",
    "-p 1 -n 1 -d 0,1 --poll 0,50 --no-warmup",
]


def check(pertoken, command, options: str, model):
    result, report = profile(pertoken, *command, "-m", model("tiny"), "-r", 2, "-o", "json", *options.split())
    tests = json.loads(result.stdout)
    measured = [
        {name: (phase["input_tokens"], phase["output_tokens"]) for name, phase in phases.items() if name != "other"}
        for phases in (lane["phases"] for lane in report["lanes"])
    ]
    assert measured == [
        ({"prefill": (2 * test["n_prompt"], 0)} if test["n_prompt"] else {})
        | ({"decode": (2 * test["n_gen"],) * 2} if test["n_gen"] else {})
        for test in tests
    ]
    for test, lane in zip(tests, report["lanes"], strict=True):
        steps = [step for step in report["steps"] if step["lane"] == lane["id"] and step["phase"] != "other"]
        assert steps[-1]["context_tokens"] == test["n_depth"] + test["n_prompt"] + test["n_gen"]
        assert sum(step["wall_ns"] for step in steps) <= 1.01 * sum(test["samples_ns"])
        assert lane["settings"]["threads"] == str(test["n_threads"])


@pytest.mark.parametrize("build", [CURRENT, 9222])
@pytest.mark.parametrize("options", OPTIONS)
def test_only_what_it_measures_is_prefill_or_decode(pertoken, llama, model, build, options):
    check(pertoken, [llama(build).tool("llama-bench")], options, model)


@pytest.mark.parametrize("build", [6191])
def test_a_build_that_fills_the_depth_anew_for_each_repetition(pertoken, llama, model, build):
    check(pertoken, [llama(build).tool("llama-bench")], OPTIONS[1], model)


def test_the_current_one_is_known_under_any_name(pertoken, llama, model, tmp_path, monkeypatch):
    check(pertoken, [llama().tool("llama"), "bench"], OPTIONS[0], model)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(llama().bin_dir))
    check(pertoken, [shutil.copy(llama().tool("llama-bench"), tmp_path / "old")], OPTIONS[0], model)
