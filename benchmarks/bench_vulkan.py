"""What the Vulkan layer costs llama.cpp on lavapipe, and its times, against ggml's own GGML_VK_PERF_LOGGER.

A layer cannot be taken out of a running process, and one process's speed drifts by more than the targets. So one
server for each arm stays loaded, and they take short turns in shuffled order. Each figure is the median of the
rounds' ratios.
"""

import json
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devkit import engines, models, vulkan
from devkit.serving import OPENER, free_port
from harness import PERTOKEN, measure, median_with_interval, show, switched_costs

COST_ROUNDS = 180
AGREEMENT_ROUNDS = 30
TOKENS = 4
NEVER = 1_000_000_000

Samples = dict[str, list[float]]  # for each kind of op, its microseconds a call in each decode graph


def device() -> dict[str, str]:
    """Lavapipe with no pool of workers: where the system puts those sets one process apart from the next."""
    return vulkan.lavapipe() | {"LP_NUM_THREADS": "0"}


@dataclass(frozen=True)
class Server:
    port: int

    def token_ms(self) -> float:
        body = json.dumps({"prompt": "a", "n_predict": TOKENS, "ignore_eos": True, "cache_prompt": False}).encode()
        with OPENER.open(f"http://127.0.0.1:{self.port}/completion", body, timeout=300) as reply:
            return float(json.load(reply)["timings"]["predicted_ms"]) / (TOKENS - 1)


@contextmanager
def serving(command: list[object], env: dict[str, str], log: Path) -> Iterator[Server]:
    server = Server(free_port())
    words = [str(word) for word in (*command, "--host", "127.0.0.1", "--port", server.port)]
    with log.open("wb") as out:
        process = subprocess.Popen(
            words, env=os.environ | env, stdin=subprocess.DEVNULL, stdout=out, stderr=out, start_new_session=True
        )
    try:
        while True:
            try:
                server.token_ms()  # which also compiles the shaders
                break
            except OSError:
                if process.poll() is not None:
                    sys.exit(f"{words} failed:\n{log.read_text(errors='replace')[-2000:]}")
                time.sleep(0.05)
        yield server
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
        process.wait()


def take_turns(servers: dict[str, Server], rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in servers}
    shuffler = random.Random(1)
    for _ in range(rounds):
        for name in shuffler.sample(list(servers), len(servers)):
            times[name].append(servers[name].token_ms())
    return times


def product_of(weights: int) -> str:
    return f"product, {weights:,} weights"


def add_graph(samples: Samples, calls: list[tuple[str, int, float]]) -> None:
    for kind in {kind for kind, _, _ in calls}:
        own = [(count, us) for each, count, us in calls if each == kind]
        samples[kind].append(sum(us for _, us in own) / sum(count for count, _ in own))


def logged_times(log: str) -> Samples:
    samples: Samples = defaultdict(list)
    for graph in log.split("Vulkan Timings:")[1:]:
        if re.search(r" n=(?!1 )", graph):
            continue  # a prompt
        calls = []
        for name, count, us in re.findall(r"^(.+): (\d+) x \S+ us = (\S+) us", graph, re.MULTILINE):
            if size := re.search(r"m=(\d+) n=1 k=(\d+)", name):
                calls.append((product_of(int(size[1]) * int(size[2])), int(count), float(us)))
            elif op := re.search(r"FLASH_ATTN_EXT|RMS_NORM|ROPE|GLU", name):
                calls.append((op[0], int(count), float(us)))
        add_graph(samples, calls)
    return samples


def recorded_times(recording: Path) -> Samples:
    def steps(*flags: object) -> Any:
        return json.loads(measure(PERTOKEN, "report", recording, "--json", *flags).stdout)["steps"]

    samples: Samples = defaultdict(list)
    for step in steps("--steps"):
        if step["phase"] != "decode":
            continue
        calls = []
        for event in steps("--step", step["index"])[0]["events"]:
            # An op's other passes have a shape but no bytes, and are no further call to the logger.
            call = (int("bytes" in event), event["run_ns"] / 1e3)
            if event["name"].startswith("MUL_MAT"):
                calls.append((product_of(event["flops"] // 2), *call))
            elif op := re.search(r"FLASH_ATTN_EXT|RMS_NORM|ROPE|GLU", event["name"]):
                calls.append((op[0], *call))
        add_graph(samples, calls)
    return samples


def with_interval(shares: list[float]) -> tuple[float, str]:
    share, low, high = median_with_interval(shares)
    return share, f"{share:+.1%} ({low:+.1%} to {high:+.1%})"


def show_costs(times: dict[str, list[float]]) -> list[bool]:
    def added(name: str) -> tuple[float, str]:
        return with_interval([a / b - 1 for a, b in zip(times[name], times["plain"], strict=True)])

    (counting, counting_text), (timing, timing_text), (logger, logger_text) = map(added, ("count", "time", "logger"))
    print(f"{'a token, unprofiled':<42}{statistics.median(times['plain']):.2f} ms, {COST_ROUNDS} rounds")
    print(f"{'unprofiled again (the noise)':<42}{added('again')[1]}")
    print(f"{'GGML_VK_PERF_LOGGER':<42}{logger_text}")
    return [
        show("counting alone", counting_text, "at most 2%", counting <= 0.02),
        show(
            "timing every op", f"{timing_text}, {timing / logger:.2f} x logger", "at most 1.5 x", timing <= 1.5 * logger
        ),
    ]


def show_agreement(ours: Samples, logged: Samples) -> list[bool]:
    """The noise is the middle 80% of the logger's own figures, from graph to graph."""
    met = [bool(logged)]
    for kind, values in sorted(logged.items()):
        low, *_, high = statistics.quantiles(values, n=10)
        median = statistics.median(ours[kind])
        figure = f"{median:.0f} us; logger {statistics.median(values):.0f} ({low:.0f} to {high:.0f})"
        met.append(show(kind, figure, "within noise", low <= median <= high))
    return met


def run_arms(arms: list[str], model: Path, rounds: int, folder: Path) -> dict[str, list[float]]:
    """Leaves each arm's log and recording in `folder`."""
    flags = ["-m", model, "-ngl", 99, "-c", 256, "-np", 1, "-t", 1, "-fit", "off", "--no-warmup", "--cache-ram", 0]
    engine: list[object] = [engines.llama(9222).tool("llama-server"), *flags]
    with ExitStack() as stack:
        servers = {}
        for arm in arms:
            every = {"count": NEVER, "time": 1}.get(arm)
            prefix = [PERTOKEN, "run", "-o", folder / f"{arm}.ptk", "--every", every, "--"] if every else []
            env = device() | ({"GGML_VK_PERF_LOGGER": "1"} if arm == "logger" else {})
            servers[arm] = stack.enter_context(serving([*prefix, *engine], env, folder / f"{arm}.log"))
        return take_turns(servers, rounds)


def show_switched_cost(model: Path) -> bool:
    """Within one process, which is steadier, though with pertoken off the calls still pass through the layer."""
    flags = ["-m", model, "-ngl", 99, "-fa", 1, "-p", 0, "-n", 64, "-t", 1, "-r", 16]
    shares = switched_costs("--every", NEVER, "--", engines.llama(9222).tool("llama-bench"), *flags, env=device())
    share, text = with_interval(shares)
    return show("counting, on or off from token to token", f"{text}, {len(shares)} pairs", "at most 2%", share <= 0.02)


def main() -> None:
    # The smaller the ops, the more a timestamp weighs; the larger, the more there is to compare.
    tiny, wide = models.generated("tiny"), models.generated("small", "--layers", "2", "--vocab", "4096")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        met = show_costs(run_arms(["plain", "again", "count", "time", "logger"], tiny, COST_ROUNDS, folder))
        met.append(show_switched_cost(tiny))
        run_arms(["time", "logger"], wide, AGREEMENT_ROUNDS, folder)
        logged = logged_times((folder / "logger.log").read_text(errors="replace"))
        met += show_agreement(recorded_times(folder / "time.ptk"), logged)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
