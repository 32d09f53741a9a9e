"""Real Ollama, whose program shows the probe nothing but graphs."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from devkit import engines, models
from support.ollama import Ollama
from support.profiling import losses, report_of

both_runners = pytest.mark.parametrize("runner", [{}, {"OLLAMA_NEW_ENGINE": 1}], ids=["llama runner", "Go runner"])
COUNTING = "Count on: 1, 2, 3, 4, 5, 6, 7,"


@pytest.fixture
def ollama(pertoken, tmp_path):
    started = []

    def start(env, prefix=(pertoken.path, "run", "-o", "run.ptk", "--")) -> Ollama:
        started.append(Ollama(engines.ollama(), tmp_path, prefix, env))
        started[-1].wait_until_up()
        started[-1].create(models.smollm())
        return started[-1]

    yield start
    for each in started:
        each.kill()


def check_counts(pertoken, server, replies) -> dict:
    server.stop()
    report = report_of(pertoken, "run.ptk", "--steps")
    [lane] = report["lanes"]
    requests = lane["requests"]
    assert requests["count"] == len(replies)
    assert 0 <= requests["output_tokens"] - sum(reply["eval_count"] for reply in replies) <= len(replies)
    assert requests["output_tokens"] == sum(step["output_tokens"] for step in report["steps"])
    assert requests["bounds"]["output_tokens"] == "upper"
    assert not losses(report)
    return report


@both_runners
def test_tokens_phases_and_requests_are_those_of_the_replies(pertoken, ollama, runner):
    server = ollama(runner)
    # The third is cached but for its last token, and the fourth comes in parts.
    prompts = ["The capital of France is", COUNTING, COUNTING, "word " * 80]
    replies = [server.generate(prompt, 12, num_batch=32, temperature=0) for prompt in prompts]
    report = check_counts(pertoken, server, replies)
    [lane] = report["lanes"]
    assert lane["model"] == "SmolLM2-135M-Instruct"
    assert lane["settings"].items() >= {"threads": "1", "weight_type": "q8_0", "cache_type": "f16"}.items()
    assert "null" not in str(lane["settings"])
    assert set(report["phases"]) == {"prefill", "decode"}
    first_tokens = [step for step in report["steps"] if step["phase"] == "prefill" and step["output_tokens"]]
    assert [step["context_tokens"] for step in first_tokens] == [reply["prompt_eval_count"] for reply in replies]
    assert first_tokens[2]["input_tokens"] == 1
    assert report["phases"]["decode"]["ops"][0]["name"] == "MUL_MAT"
    assert "tokens/s" in server.output
    assert "pertoken.hpp" not in server.output


@both_runners
def test_parallel_requests_and_a_shifted_context(pertoken, ollama, runner):
    server = ollama(runner | {"OLLAMA_NUM_PARALLEL": 3})
    prompts = [COUNTING, COUNTING + " 8,", "Count on: " + "1, 2, 3, 4, " * 20]
    with ThreadPoolExecutor(3) as pool:
        replies = [*pool.map(lambda prompt: server.generate(prompt, 30, temperature=0, num_ctx=256), prompts)]
    assert replies[2]["prompt_eval_count"] + replies[2]["eval_count"] > 256
    check_counts(pertoken, server, replies)
    for row in report_of(pertoken, "run.ptk", "--requests")["requests"]:
        generating_ns = (row["output_tokens"] - 1) / row["tokens_per_second"] * 1e9
        assert row["latency_ns"] == pytest.approx(row["first_token_ns"] + generating_ns, rel=0.01)
        assert "ending" not in row


def test_the_sidecar_gives_it_metrics(ollama, machine):
    sidecar = machine.sidecar()
    reply = ollama(machine.attaching("--service", "ollama"), prefix=()).generate(COUNTING, 10, temperature=0)
    labels = {"service": "ollama", "model": "SmolLM2-135M-Instruct"}
    scrape = sidecar.wait_for("pertoken_output_tokens_total", reply["eval_count"], **labels)
    assert scrape.total("gen_ai_server_time_to_first_token_seconds_count", **labels) == 1


def test_its_client_is_told_where_the_model_runs(pertoken):
    result = pertoken("run", "--", engines.ollama(), "help")
    assert "pertoken run -- ollama serve" in " ".join(result.stderr.split())
