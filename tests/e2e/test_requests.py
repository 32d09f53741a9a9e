"""Why a request was slow, on llama-server with clients that time themselves."""

import csv
import io
import json
import os
import re
import subprocess
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import pytest

from devkit import models, serving
from devkit.engines import CURRENT
from devkit.llama_source import SYMBOLIC
from devkit.serving import SCENES, words
from support.production import eventually
from support.profiling import losses, report_of


@pytest.fixture
def start(pertoken, llama_server):
    def with_flags(*flags, path=None, build=CURRENT):
        prefix = [pertoken.path, "run", "-o", "run.ptk", "--"]
        return llama_server(path or models.smollm(), "-t", 1, "-c", 2048, *flags, prefix=prefix, build=build)

    return with_flags


def finish(pertoken, server) -> dict:
    assert server.stop() == 0
    report = report_of(pertoken, "run.ptk", "--requests")
    assert not losses(report)
    for row in report["requests"]:
        assert sum(row["causes_ns"].values()) == row["latency_ns"]
    return report


def findings_of(report) -> list[dict]:
    [lane] = [lane for lane in report["lanes"] if "requests" in lane]
    return lane["requests"]["findings"]


def test_each_request_has_its_clients_wait_and_the_servers_tokens(pertoken, start):
    server = start("-np", 2)
    replies = sorted(serving.crowd(server.url, False), key=lambda reply: reply.sent)
    replies.append(serving.ask(server.url, words(8, 5) + words(3, 9), 2))
    report = finish(pertoken, server)
    rows = report["requests"]
    # On a busy machine, clients may be late to send and to read.
    for row, reply in zip(rows, replies, strict=True):
        assert row["first_token_ns"] / 1e9 <= max(each.first_token for each in replies) + 0.02
        assert (row["output_tokens"], row["ending"]) == (reply.timings["predicted_n"], "length")
    tokens = sorted((row["cached_tokens"], row["prompt_tokens"]) for row in rows)
    assert tokens == sorted((reply.timings["cache_n"], reply.timings["prompt_n"]) for reply in replies)
    assert rows[-1]["cached_tokens"] >= 7
    latest = max(rows, key=lambda row: row["queue_ns"])
    assert latest["first_token_ns"] / 1e9 == pytest.approx(max(reply.first_token for reply in replies), rel=0.25)
    assert latest["queue_ns"] > latest["first_token_ns"] / 2
    assert {row["slot"] for row in rows} == {0, 1}

    [top] = findings_of(report)[:1]
    assert (top["kind"], top["arguments"]) == ("queueing", ["-np", "6", "-kvu"])
    decode = report["phases"]["decode"]
    assert decode["verdict"]["findings"][0] == top
    assert decode["tokens_per_second_each"] == pytest.approx(decode["tokens_per_second"] / decode["sequences"]["mean"])

    text = pertoken("report", "run.ptk", "--requests", check=True).stdout
    assert re.search(r"requests +7 requests.*\n +fix 1 +requests queue for slots; it cost requests [\d.]+ m?s", text)
    assert len(re.findall(r"^ +\d +[\d.]+ s +[01] .* length$", text, re.M)) == 7
    one = pertoken("report", "run.ptk", "--request", latest["index"], check=True).stdout
    assert re.search(r"with every slot taken for.*its time went to\n +the queue", one, re.S)
    assert "has 7 requests, numbered from 0" in pertoken("report", "run.ptk", "--request", 7).stderr
    table = pertoken("export", "run.ptk", "--format", "csv", "--table", "requests", "-o", "-", check=True).stdout
    exported = list(csv.DictReader(io.StringIO(table)))
    for key in ("queue_ns", "first_token_ns", "latency_ns", "cached_tokens", "slot"):
        assert [int(row[key]) for row in exported] == [row[key] for row in rows]


@pytest.mark.extra
@pytest.mark.parametrize("kind", ["repeated_prefill", "prompt_stalls", "cache_full"])
def test_a_planted_cause_is_the_top_finding(pertoken, start, tmp_path, kind):
    server = start(*SCENES[kind].flags)
    SCENES[kind].load(server.url, False)
    report = finish(pertoken, server)
    top, rows = findings_of(report)[0], report["requests"]
    assert top["kind"] == kind
    if kind == "repeated_prefill":
        assert (top["requests"]["count"], top["requests"]["position"]) == (3, 12)
        assert [(row["cached_tokens"], row["prompt_tokens"]) for row in rows[1:]] == [(12, 204)] * 3
        assert all(190 <= row["repeated_tokens"] <= 200 for row in rows[1:])
    elif kind == "prompt_stalls":
        assert (rows[0]["stall"]["cause"], top["arguments"][0]) == ("shared_prefill", "-b")
        mixed = report["phases"]["mixed"]
        assert mixed["tokens_per_second"] == pytest.approx(mixed["input_tokens"] / mixed["wall_ns"] * 1e9, rel=0.1)
    else:
        assert ([row["ending"] for row in rows], top["arguments"]) == (["error"] * 2, ["-c", "512"])


def test_how_a_request_ended(pertoken, start):
    server = start("-np", 1)
    server.request("/v1/chat/completions", {"messages": [{"role": "user", "content": "Say yes."}], "temperature": 0})
    server.request("/completion", {"prompt": "1 2 3 4 5", "n_predict": 20, "temperature": 0, "stop": ["7"]})
    with pytest.raises(urllib.error.HTTPError):
        server.request("/completion", {"prompt": words(3000, 1)})
    running = server.stream("/completion", {"prompt": "a", "n_predict": 2000, "ignore_eos": True})
    next(running)
    cancelled = server.output.count("cancel task")
    with pytest.raises(TimeoutError):
        server.request("/completion", {"prompt": "b"}, timeout=0.3)
    eventually(lambda: server.output.count("cancel task") > cancelled)
    running.close()
    server.request("/slots")
    server.complete("c", 2)
    rows = finish(pertoken, server)["requests"]
    assert [row["ending"] for row in rows] == ["stop", "stop", "error", "cancelled", "cancelled", "length"]
    assert (rows[4]["output_tokens"], rows[4]["causes_ns"].keys(), "slot" in rows[4]) == (0, {"queue"}, False)


@pytest.mark.parametrize("build", [9222, pytest.param(SYMBOLIC, id="symbolic")])
def test_a_queue_that_cannot_be_seen_is_said_to_be_left_out(pertoken, start, model, build):
    server = start("-np", 1, path=model("tiny"), build=build)
    replies = [server.complete("a b c", 3), server.complete("a b c d", 3, cache_prompt=True)]
    rows = finish(pertoken, server)["requests"]
    assert [("queue_ns" in row, row["bounds"]) for row in rows] == [(False, {"first_token_ns": "lower"})] * 2
    assert [row["prompt_tokens"] for row in rows] == [reply["timings"]["prompt_n"] for reply in replies]


def test_what_is_stored_does_not_depend_on_the_tokens(pertoken, start, model):
    """So no token, and no hash of any, is in it."""

    def stored(first_token: int) -> list:
        server = start("-np", 1, path=model("tiny"))
        for own in (first_token, first_token + 1):
            server.request("/completion", {"prompt": [own, *range(first_token + 2, first_token + 90)], "n_predict": 1})
        keys = ("cached_tokens", "prompt_tokens", "repeated_tokens")
        rows = [[row.get(key) for key in keys] for row in finish(pertoken, server)["requests"]]
        marks = subprocess.check_output([pertoken.path.parents[1] / "tests/list_marks", pertoken.cwd / "run.ptk"])
        return [rows, marks]

    first, second = stored(10), stored(120)
    assert first == second
    assert first[0] == [[0, 89, None], [0, 89, 88]]


def test_the_sidecar_has_the_queue_from_the_start_and_saves_a_late_request(machine, llama_server):
    sidecar = machine.sidecar("--slow-step", "1h", "--late-token", "100ms", "--recordings", "saved")
    server = llama_server(models.smollm(), "-t", 1, "-np", 1, "-c", 4096, env=machine.attaching())
    first = sidecar.wait_for("pertoken_requests_waiting", 0)
    for name in ("pertoken_request_queue_time_seconds_count", "gen_ai_server_time_to_first_token_seconds_count"):
        assert first.total(name) == 0
    assert first.total("pertoken_output_tokens_total", phase="decode") == 0

    running = server.stream("/completion", {"prompt": words(9, 1), "n_predict": 4000, "ignore_eos": True})
    next(running)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(serving.ask, server.url, words(9, 1) + words(3, 2), 2)
        sidecar.wait_for("pertoken_requests_waiting", 1)
        # Held past the limit, so that its token is late however fast the machine is.
        time.sleep(0.15)
        running.close()
    last = sidecar.wait_for("pertoken_requests_running", 0)
    timings = waiting.result().timings
    assert last.total("pertoken_prompt_cached_tokens_total") == timings["cache_n"] == 9
    assert last.total("pertoken_prompt_processed_tokens_total") == 9 + timings["prompt_n"]
    assert (last.total("pertoken_request_queue_time_seconds_count"), last.total("pertoken_requests_waiting")) == (2, 0)
    sidecar.stop()
    report = json.loads(
        machine.run("report", sorted((machine.cwd / "saved").iterdir())[-1], "--json", "--requests").stdout
    )
    assert any("for its first token" in note for note in report["notes"])
    assert report["requests"][-1]["queue_ns"] > 150e6


@pytest.mark.extra
def test_top_shows_a_long_prompts_progress(machine, llama_server):
    server = llama_server(models.smollm(), "-t", 1, "-np", 1, "-c", 4096, env=machine.attaching())
    # A prompt that takes a few seconds on this machine, and fits one batch.
    rate = serving.ask(server.url, words(60, 2), 1).timings["prompt_per_second"]
    tokens = min(max(round(4 * rate), 900), 2000)
    top = machine.start([machine.pertoken, "top", "--interval", "300ms"], stdout=subprocess.PIPE)
    top.stdout.readline()
    timings = serving.ask(server.url, words(tokens, 1), 1).timings
    top.terminate()
    lines = [dict(re.findall(r"(\w+)=(\S+)", line)) for line in top.stdout]
    during = [line for line in lines if "prompt_done" in line]
    shares = [int(line["prompt_done"].rstrip("%")) for line in during]
    assert len(set(shares)) >= 3
    assert shares == sorted(shares)
    rates = [float(line["prompt_tokens_per_second"]) for line in during[1:]]
    assert sum(rates) / len(rates) == pytest.approx(timings["prompt_per_second"], rel=0.4)


def test_a_server_that_shares_nothing_is_seen_from_outside(machine, llama_server):
    server = llama_server(models.smollm(), "-t", 3, prefix=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    running = server.stream("/completion", {"prompt": "a", "n_predict": 2000, "ignore_eos": True})
    next(running)
    result = machine.run("record", "--pid", server.process.pid, "--for", "2s", "-o", "outside.ptk", check=True)
    assert "pertoken env" in result.stderr
    other = json.loads(machine.run("report", "outside.ptk", "--json", check=True).stdout)["phases"]["other"]
    [finding] = [each for each in other["verdict"]["findings"] if each["kind"] == "too_many_threads"]
    assert (finding["arguments"], other["cpus"]["allowed"]) == (["-t", "1"], 1)
    assert re.search(r"threads +\d+ at work.*quota.*next restart", machine.run("report", "outside.ptk").stdout, re.S)
