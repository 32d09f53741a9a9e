"""Unmodified programs on transformers and SmolLM2."""

import pytest
from scenes import line_of

PROGRAM = "transformers_scenes.py"
GENERATION = [("prefill", 5, 1)] + [("decode", 1, 1)] * 23


@pytest.fixture(scope="module")
def ran(scenes):
    slow = ("no_cache", "slow_processor", "slow_streamer", "slow_loop", "collecting")
    return scenes.profiled(PROGRAM, "healthy", "loop", "scoring", *slow)


def test_the_output_is_unchanged(ran, scenes):
    alone = scenes.alone(PROGRAM, "healthy", "scoring")
    assert ran.results["healthy"]["tokens"] == ran.results["loop"]["tokens"] == alone["healthy"]["tokens"]
    assert ran.results["scoring"] == alone["scoring"]


@pytest.mark.parametrize("scene", ["healthy", "loop", "slow_streamer", "slow_loop"])
def test_tokens_and_their_rate_are_the_programs_own(ran, scene):
    lane, times = ran.lane(scene), ran.results[scene]["times"]
    assert ran.steps(scene) == GENERATION
    assert (lane["requests"]["count"], lane["requests"]["output_tokens"]) == (1, len(times))
    # Both clocks cover 23 tokens, but for the sleep after the last.
    own_rate = 23 / (times[-1] - times[0])
    assert lane["phases"]["decode"]["tokens_per_second"] == pytest.approx(own_rate, rel=0.1)


@pytest.mark.parametrize("scene", ["healthy", "loop"])
def test_a_healthy_run_is_its_modules(ran, scene):
    decode = ran.lane(scene)["phases"]["decode"]
    assert decode["ledger_ns"]["host"] < decode["wall_ns"] / 10
    assert {op["name"]: op["count"] for op in decode["ops"]}["model.layers.*.mlp.down_proj"] == 23 * 30
    assert decode["counts"]["item_reads"] >= 22


def test_passes_that_only_score_emit_no_tokens(ran):
    assert ran.steps("scoring") == [("prefill", 5, 0), ("prefill", 3, 0), ("prefill", 5, 0)]


@pytest.mark.parametrize(
    ("scene", "kind", "function", "code"),
    [
        ("slow_processor", "sampling", "ban_words", "sum(range(500))"),
        ("slow_streamer", "host", "Typist.put", "0.201"),
        ("slow_loop", "host", "save", "0.202"),
    ],
)
def test_slow_python_is_the_top_finding_with_its_function_file_and_line(ran, scene, kind, function, code):
    top = ran.findings(scene)[0]
    line = line_of(PROGRAM, code)
    assert (top["kind"], top["caller"]) == (kind, {"function": function, "file": PROGRAM, "line": line})
    assert f"{function} ({PROGRAM}:{line})" in top["evidence"]


def test_the_garbage_collector_is_named(ran):
    top = ran.findings("collecting")[0]
    assert (top["kind"], top["subject"], "caller" in top) == ("host", "garbage collector", False)


def test_generating_without_a_cache_is_named(ran):
    top = ran.findings("no_cache")[0]
    assert top["kind"] == "no_cache"
    assert "use_cache=True" in top["fix"]
