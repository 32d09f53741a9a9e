"""Clients of llama-server that time themselves, and loads that each have one cause of slow requests."""

import json
import random
import socket
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from threading import Event
from typing import Any

# Ignores http_proxy, which would send loopback requests elsewhere.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return int(spare.getsockname()[1])


@dataclass
class Reply:
    sent: float
    token_times: list[float] = field(default_factory=list)
    timings: dict[str, Any] = field(default_factory=dict)
    """The server's own. Empty if the request failed."""

    @property
    def first_token(self) -> float:
        return self.token_times[0] - self.sent

    @property
    def longest_wait(self) -> float:
        return max((later - earlier for earlier, later in pairwise(self.token_times)), default=0)


def ask(url: str, prompt: list[int], tokens: int, after: float = 0, streaming: Event | None = None) -> Reply:
    """`streaming` is set once a few tokens have come."""
    time.sleep(after)
    body = {"prompt": prompt, "n_predict": tokens, "ignore_eos": True, "temperature": 0, "stream": True}
    # With these, a token that is only a part of a character is still sent at once.
    body["logit_bias"] = [[504, 100]]
    request = urllib.request.Request(f"{url}/completion", json.dumps(body).encode())
    reply = Reply(time.perf_counter())
    try:
        with OPENER.open(request, timeout=300) as response:
            for event in (json.loads(line[6:]) for line in response if line.startswith(b"data: {")):
                if event.get("stop"):
                    reply.timings = event["timings"]
                elif "error" not in event:
                    reply.token_times.append(time.perf_counter())
                    if streaming is not None and len(reply.token_times) == 4:
                        streaming.set()
    except urllib.error.HTTPError:
        pass
    return reply


def words(count: int, seed: int) -> list[int]:
    return random.Random(seed).choices(range(1000, 40000), k=count)


def together(url: str, asks: Sequence[tuple[list[int], int, float]]) -> list[Reply]:
    with ThreadPoolExecutor(len(asks)) as pool:
        return list(pool.map(lambda each: ask(url, *each), asks))


def crowd(url: str, _mended: bool) -> list[Reply]:
    return together(url, [(words(8, seed), 48, 0.03 * seed) for seed in range(6)])


def dated_system_prompt(url: str, mended: bool) -> list[Reply]:
    """Each request has a few words of its own, before the long part or after it."""
    opening, manual = words(12, 100), words(200, 101)
    parts = [(words(4, seed), manual) for seed in range(4)]
    return [ask(url, opening + (long + own if mended else own + long), 4) for own, long in parts]


def long_prompt(url: str, _mended: bool) -> list[Reply]:
    streaming = Event()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(ask, url, words(8, 1), 100, streaming=streaming)
        streaming.wait(60)
        second = ask(url, words(500, 2), 2)
        return [first.result(), second]


def long_replies(url: str, _mended: bool) -> list[Reply]:
    return together(url, [(words(60, seed), 100, 0) for seed in range(2)])


@dataclass(frozen=True)
class Scene:
    flags: list[str]
    load: Callable[[str, bool], list[Reply]]
    """It is told whether the clients have taken the finding's advice."""
    harm: Callable[[list[Reply]], float]
    unit: str


SCENES = {
    "queueing": Scene(
        ["-np", "2"], crowd, lambda replies: max(each.first_token for each in replies), "s to a first token"
    ),
    "repeated_prefill": Scene(
        ["-np", "1"], dated_system_prompt, lambda replies: replies[-1].first_token, "s to a first token"
    ),
    "prompt_stalls": Scene(["-np", "2"], long_prompt, lambda replies: replies[0].longest_wait, "s between two tokens"),
    "cache_full": Scene(
        ["-np", "2", "-kvu", "-c", "256"],
        long_replies,
        lambda replies: sum(not each.timings for each in replies),
        "failed requests",
    ),
}
