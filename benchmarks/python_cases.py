"""The measurements of bench_python.py, which runs this in the interpreter that has torch."""

import random
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import prometheus_client
import torch
import transformers

import pertoken

CALL_ROUNDS = 21
CALLS = 5_000
GENERATE_ROUNDS = 100
TOKENS = 12
PROMPT = "The capital of France is"

Block = Callable[[], AbstractContextManager[Any]]
Case = tuple[Block, Callable[[], object]]


def torch_profiler() -> Any:
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])


def interleave(cases: dict[str, Case], rounds: int, warm_up: Callable[[], object]) -> dict[str, list[float]]:
    """The seconds of each case in each round. Starting and stopping a profiler is left out."""
    seconds: dict[str, list[float]] = {name: [] for name in cases}
    order = random.Random(0)
    for _ in range(rounds + 1):
        for name in order.sample(list(cases), len(cases)):
            block, work = cases[name]
            with block() as result:
                warm_up()
                started = time.perf_counter()
                work()
                seconds[name].append(time.perf_counter() - started)
            if isinstance(result, pertoken.Recording) and any(result.report()["losses"].values()):
                sys.exit(f"the recording of {name} lost events")
    return {name: times[1:] for name, times in seconds.items()}


def time_calls() -> dict[str, float]:
    names = {
        "Span": pertoken.Span,
        "record_function": torch.profiler.record_function,
        "kept": pertoken.Span("op", "matmul"),
        "ours": pertoken.Counter("fusions"),
        "theirs": prometheus_client.Counter("fusions", ""),
    }

    def loop(statement: str) -> Callable[[], object]:
        timer = timeit.Timer(statement, globals=names)
        return lambda: timer.timeit(CALLS)

    cases: dict[str, Case] = {
        "span": (pertoken.profile, loop("with Span('op', 'matmul'): pass")),
        "span, made once": (pertoken.profile, loop("with kept: pass")),
        "span, off": (nullcontext, loop("with Span('op', 'matmul'): pass")),
        "record_function": (torch_profiler, loop("with record_function('matmul'): pass")),
        "counter": (nullcontext, loop("ours.inc()")),
        "prometheus_client": (nullcontext, loop("theirs.inc()")),
    }
    rounds = interleave(cases, CALL_ROUNDS, lambda: None)
    return {name: statistics.median(times) / CALLS * 1e9 for name, times in rounds.items()}


def slowdown(name: str, rounds: dict[str, list[float]]) -> float:
    shares = [100 * (slow / plain - 1) for slow, plain in zip(rounds[name], rounds["plain"], strict=True)]
    shares.sort()
    # The ranks that hold the median with 95% confidence.
    rank = int((len(shares) - 1.96 * len(shares) ** 0.5) / 2)
    median = statistics.median(shares)
    print(f"generate under {name:16}{median:+7.2f}% ({shares[rank - 1]:+.2f}% to {shares[-rank]:+.2f}%)")
    return median


def time_generate(folder: str) -> tuple[float, float]:
    transformers.logging.disable_progress_bar()
    model = pertoken.instrument(transformers.AutoModelForCausalLM.from_pretrained(folder))
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(PROMPT, return_tensors="pt")

    def generate(tokens: int = TOKENS) -> None:
        model.generate(**inputs, max_new_tokens=tokens, min_new_tokens=tokens, pad_token_id=0)

    blocks: dict[str, Block] = {"plain": nullcontext, "pertoken": pertoken.profile, "torch.profiler": torch_profiler}
    rounds = interleave(
        {name: (block, generate) for name, block in blocks.items()}, GENERATE_ROUNDS, lambda: generate(1)
    )
    token_ms = statistics.median(rounds["plain"]) / TOKENS * 1e3
    print(f"generate, plain {token_ms:22.2f} ms a token, on {torch.get_num_threads()} threads")
    return slowdown("pertoken", rounds), slowdown("torch.profiler", rounds)


def main() -> int:
    ns = time_calls()
    for name, each in ns.items():
        print(f"{name:31}{each:7.0f} ns")
    ours, theirs = time_generate(sys.argv[1])
    targets = [
        ("A span, against record_function", ns["span"] / ns["record_function"], 1 / 10),
        ("A counter, against prometheus_client", ns["counter"] / ns["prometheus_client"], 1 / 3),
        ("generate's slowdown, against torch.profiler", ours / theirs if theirs > 0 else float("inf"), 1 / 5),
    ]
    print()
    for title, share, most in targets:
        print(f"{title:44} {share:6.3f} of it, target at most {most:.3f}  {'met' if share <= most else 'MISSED'}")
    return 0 if all(share <= most for _, share, most in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
