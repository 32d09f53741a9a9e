"""Whatever a client asks of llama-server, the tokens and requests in the report are the server's own."""

import contextlib
import functools
import re
import statistics
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import pytest

from devkit.engines import CURRENT
from devkit.llama_source import AS_OLLAMA, SYMBOLIC
from devkit.serving import OPENER
from support.drafts import drafting
from support.profiling import losses, report_of

recent_builds = pytest.mark.parametrize("build", [CURRENT, 9222])
VARIANTS = [pytest.param(variant, id=variant.name) for variant in (SYMBOLIC, AS_OLLAMA)]
LONG = "word " * 30


@pytest.fixture
def start(pertoken, llama_server, model, build):
    def with_flags(*flags, preset=("tiny",)):
        prefix = [pertoken.path, "run", "-o", "run.ptk", "--"]
        return llama_server(model(*preset), "-t", 1, "--metrics", *flags, prefix=prefix, build=build)

    return with_flags


def finish(pertoken, server) -> tuple[dict, list[dict]]:
    """The main lane's requests, and its steps after the warm-up."""
    assert server.stop() == 0
    report = report_of(pertoken, "run.ptk", "--steps")
    assert not losses(report)
    [lane] = [lane for lane in report["lanes"] if "requests" in lane]
    steps = [step for step in report["steps"] if step["lane"] == lane["id"] and step["phase"] != "other"]
    assert lane["requests"]["output_tokens"] == total(steps, "output_tokens")
    return lane["requests"], steps


def total(steps, key) -> int:
    return sum(step[key] for step in steps)


def check_against_timings(pertoken, server, replies, prompts=None, drafts=False):
    """`prompts` are the replies whose prompt was processed, if not all were."""
    requests, steps = finish(pertoken, server)
    predicted = sum(reply["timings"]["predicted_n"] for reply in replies)
    assert (requests["count"], requests["output_tokens"]) == (len(replies), predicted)
    processed = sum(reply["timings"]["prompt_n"] for reply in prompts or replies)
    if drafts:
        assert total([step for step in steps if step["phase"] == "prefill"], "input_tokens") <= processed
    else:
        assert total(steps, "input_tokens") == processed + predicted - len(replies)
    return requests, steps


def own_count(server, name: str) -> int:
    with OPENER.open(server.url + "/metrics") as response:
        return int(float(re.search(rf"^llamacpp:{name} (\S+)", response.read().decode(), re.M)[1]))


OPTIONS = {
    "plain": {},
    "one token": {"n_predict": 1},
    "greedy": {"temperature": 0},
    "probabilities": {"n_probs": 5},
    "probabilities after sampling": {"n_probs": 5, "post_sampling_probs": True},
    "grammar": {"grammar": 'root ::= [a-c]+ "."', "ignore_eos": False},
    "schema": {"json_schema": {"type": "array", "items": {"type": "integer"}}, "ignore_eos": False},
    "mirostat": {"mirostat": 2},
    "penalties": {"repeat_penalty": 1.3, "dry_multiplier": 0.8},
    "sampling in the graph": {"backend_sampling": True},
    "cached prompt": {"cache_prompt": True, "id_slot": 0},
    "tokens returned": {"return_tokens": True, "timings_per_token": True},
}


@pytest.mark.parametrize("build", [CURRENT, 9222, *VARIANTS])
@pytest.mark.parametrize("drafts", [False, True], ids=["alone", "drafted"])
def test_every_option_of_a_request(pertoken, start, model, build, drafts):
    server = start("-np", 2, "-c", 2048, *(drafting(build, model("tiny")) if drafts else []))
    # Build 9222 fails a reply that is not UTF-8, and these tokens are the bytes from 0x80 on.
    complete = functools.partial(server.complete, logit_bias=[[token, False] for token in range(131, 259)])
    replies = [complete("one two", 12, **options) for options in OPTIONS.values() for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        replies += pool.map(lambda options: complete("three", 40, **options), OPTIONS.values())
    check_against_timings(pertoken, server, replies, drafts=drafts)


@recent_builds
@pytest.mark.parametrize("options", [{}, {"n_probs": 300}], ids=["plain", "probabilities"])
def test_a_stop_string_inside_an_accepted_draft_discards_the_rest(pertoken, start, model, build, options):
    server = start(*drafting(build, model("tiny"), 16))
    replies = [server.complete("one", 40, temperature=0, **options)]
    text = replies[0]["content"]
    replies += [server.complete("one", 40, temperature=0, stop=[text[:end]], **options) for end in (5, 9, 14, 30)]
    assert [reply["stop_type"] for reply in replies] == ["limit"] + ["word"] * 4
    assert any(reply["timings"].get("draft_n_accepted", 0) >= reply["timings"]["predicted_n"] for reply in replies)
    check_against_timings(pertoken, server, replies, drafts=True)


@recent_builds
def test_drafts_from_the_prompt_itself(pertoken, start):
    server = start("--spec-type", "ngram-simple", "--spec-ngram-simple-size-n", 2, "--spec-ngram-simple-size-m", 4)
    replies = [server.complete("ab ab ab ab", 200, temperature=0) for _ in range(2)]
    assert sum(reply["timings"].get("draft_n", 0) for reply in replies) > 0
    _, steps = check_against_timings(pertoken, server, replies, drafts=True)
    assert [step["phase"] for step in steps].count("prefill") == 2


@recent_builds
def test_several_completions_of_one_prompt_are_a_request_each(pertoken, start):
    server = start("-np", 4, "-c", 2048)
    groups = [server.complete("one two", tokens, n_cmpl=3) for tokens in (9, 1, 5)]
    replies = [reply for group in groups for reply in group]
    requests, _ = check_against_timings(pertoken, server, replies, prompts=[group[0] for group in groups])
    assert requests["inter_token_count"] == 3 * (8 + 0 + 4)


@recent_builds
def test_a_list_of_prompts_chat_and_streams(pertoken, start):
    server = start("-np", 2, "-c", 2048, "--chat-template", "chatml")
    replies = server.complete(["one", "two", "three"], 7)
    chat = {"messages": [{"role": "user", "content": "hi"}], "max_tokens": 9, "ignore_eos": True, "temperature": 0}
    replies.append(server.request("/v1/chat/completions", chat))
    replies.append([*server.stream("/v1/chat/completions", chat)][-1])
    replies.append([*server.stream("/completion", {"prompt": "four", "n_predict": 6, "return_progress": True})][-1])
    check_against_timings(pertoken, server, replies)


@recent_builds
def test_prompts_in_parts_beside_a_generation_and_a_shifted_context(pertoken, start):
    server = start("-np", 2, "-c", 512, "-b", 32, "-ub", 8, "--context-shift")
    with ThreadPoolExecutor(2) as pool:
        running = pool.submit(server.complete, "one", 700)
        replies = [server.complete(LONG, 3) for _ in range(3)] + [running.result()]
    check_against_timings(pertoken, server, replies)


@recent_builds
def test_requests_that_are_refused_leave_a_running_one_whole(pertoken, start, build):
    server = start("-np", 2, "-c", 4096)
    refused = [{"prompt": "word " * 2000}, {"prompt": [10**7]}]
    refused += [{"grammar": "root ::= ("}] * (build == CURRENT)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(server.complete, "one", 1500)
        for fields in refused * 3:
            with pytest.raises(urllib.error.HTTPError):
                server.request("/completion", {"prompt": "two", "n_predict": 4} | fields)
    _, steps = check_against_timings(pertoken, server, [running.result()])
    assert [step["phase"] for step in steps].count("prefill") == 1


@recent_builds
def test_a_batch_that_is_retried_when_the_cache_is_full_counts_once(pertoken, start):
    server = start("-np", 3, "-c", 256, "--kv-unified", "--cache-ram", 0)
    replies = [server.complete(LONG, 2, id_slot=0), server.complete("one", 150, id_slot=1)]
    replies.append(server.complete(LONG, 5, id_slot=2))
    _, steps = check_against_timings(pertoken, server, replies)
    assert sum(step["input_tokens"] == 0 for step in steps) >= 2


@pytest.mark.parametrize("build", [CURRENT])
def test_requests_that_fail_or_are_dropped_keep_the_tokens_that_they_got(pertoken, start):
    server = start("-np", 2, "-c", 512, "--kv-unified")
    body = {"prompt": "one", "n_predict": 400, "ignore_eos": True}
    # Together these outgrow the cache.
    with pytest.raises(urllib.error.HTTPError):
        server.request("/completion", body | {"prompt": ["one", "two"]})
    with contextlib.closing(server.stream("/completion", body)) as events:
        next(events)
    while own_count(server, "requests_processing") != 0:
        time.sleep(0.05)
    predicted = own_count(server, "tokens_predicted_total")
    requests, _ = finish(pertoken, server)
    assert (requests["count"], requests["output_tokens"]) == (3, predicted)


@recent_builds
def test_embeddings_are_prefill_and_emit_nothing(pertoken, start):
    server = start("--embeddings", "--pooling", "mean")
    used = sum(server.request("/v1/embeddings", {"input": text})["usage"]["prompt_tokens"] for text in ("a", LONG))
    assert server.stop() == 0
    phases = report_of(pertoken, "run.ptk")["phases"]
    assert set(phases) <= {"prefill", "other"}
    assert (phases["prefill"]["input_tokens"], phases["prefill"]["output_tokens"]) == (used, 0)


@recent_builds
def test_time_to_first_token_is_the_servers_prompt_time_and_the_queue_or_else_a_bound(pertoken, start, build):
    server = start(preset=("small", "--layers", 2, "--vocab", 4096))
    own_ns = [server.complete(LONG, 2)["timings"]["prompt_ms"] * 1e6 for _ in range(9)]
    requests, _ = finish(pertoken, server)
    rows = report_of(pertoken, "run.ptk", "--requests")["requests"]
    # The server starts its clock a little earlier than the first step, and stops it a little later than the token.
    ours_ns = [row["first_token_ns"] - row.get("queue_ns", 0) for row in rows]
    assert 0.8 * statistics.median(own_ns) <= statistics.median(ours_ns) <= 1.01 * statistics.median(own_ns)
    sees_queue = build == CURRENT
    assert ("queue_ns" in requests, "first_token_ns" in requests.get("bounds", {})) == (sees_queue, not sees_queue)
    assert ("queue is left out" in pertoken("report", "run.ptk").stdout) != sees_queue


@recent_builds
def test_a_cached_prefix_is_part_of_the_context(pertoken, start):
    server = start("-np", 1, "-c", 2048)
    prompts = ["short", "word " * 300, "word " * 300 + "more", "short"]
    replies = [server.complete(prompt, 12, cache_prompt=True) for prompt in prompts]
    assert replies[2]["timings"]["cache_n"] > 1000
    _, steps = finish(pertoken, server)
    emitting = [step["context_tokens"] for step in steps if step["output_tokens"]]
    assert emitting == [reply["tokens_evaluated"] + token for reply in replies for token in range(12)]
