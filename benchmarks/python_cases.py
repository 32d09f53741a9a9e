"""The measurements of bench_python.py, which runs this in the interpreter that has torch."""

import random
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import prometheus_client
import torch
import transformers

import pertoken

CALL_ROUNDS = 21
CALLS = 5_000

Block = Callable[[], AbstractContextManager[Any]]
Work = Callable[[], object]


def torch_profiler() -> Any:
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])


def seconds_in(block: Block, work: Work, clock: Callable[[], float] = time.perf_counter) -> float:
    """Starting and stopping a profiler is left out, and so is a first round, which warms the caches again."""
    with block() as result:
        work()
        started = clock()
        work()
        seconds = clock() - started
    if isinstance(result, pertoken.Recording) and any(result.report()["losses"].values()):
        sys.exit("a recording lost events")
    return seconds


def time_calls() -> dict[str, float]:
    names = {
        "Span": pertoken.Span,
        "record_function": torch.profiler.record_function,
        "kept": pertoken.Span("op", "matmul"),
        "ours": pertoken.Counter("fusions"),
        "theirs": prometheus_client.Counter("fusions", ""),
    }

    def loop(statement: str) -> Work:
        timer = timeit.Timer(statement, globals=names)
        return lambda: timer.timeit(CALLS)

    cases: dict[str, tuple[Block, Work]] = {
        "span": (pertoken.profile, loop("with Span('op', 'matmul'): pass")),
        "span, made once": (pertoken.profile, loop("with kept: pass")),
        "span, off": (nullcontext, loop("with Span('op', 'matmul'): pass")),
        "record_function": (torch_profiler, loop("with record_function('matmul'): pass")),
        "counter": (nullcontext, loop("ours.inc()")),
        "prometheus_client": (nullcontext, loop("theirs.inc()")),
    }
    rounds = [{name: seconds_in(*case) for name, case in cases.items()} for _ in range(CALL_ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) / CALLS * 1e9 for name in cases}


class OutsideProducts:
    """A clock that stands still in matrix products, which are most of a token and vary by more than is measured."""

    def __init__(self) -> None:
        self._inside = 0.0
        torch.addmm = self._timed(torch.addmm)
        torch.nn.functional.linear = self._timed(torch.nn.functional.linear)

    def __call__(self) -> float:
        return time.perf_counter() - self._inside

    def _timed(self, product: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = product(*arguments)
            self._inside += time.perf_counter() - started
            return result

        return timed


@dataclass(frozen=True)
class Subject:
    name: str
    model: Any
    tokens: int
    rounds: int
    clock: Callable[[], float]

    def generate(self) -> None:
        self.model.generate(torch.tensor([[1]]), max_new_tokens=self.tokens, min_new_tokens=self.tokens, pad_token_id=0)


def show_median(name: str, values: list[float]) -> float:
    values = sorted(values)
    # The ranks that hold the median with 95% confidence.
    rank = max(int((len(values) - 1.96 * len(values) ** 0.5) / 2), 1)
    median = statistics.median(values)
    print(f"  {name:24}{median:7.0f} µs a token ({values[rank - 1]:.0f} to {values[-rank]:.0f})")
    return median


def time_generate(subject: Subject) -> float:
    """What pertoken adds, over what torch.profiler adds. Each call is paired with a plain one just before it."""
    pertoken.instrument(subject.model)
    subject.generate()
    blocks: dict[str, Block] = {"pertoken": pertoken.profile, "torch.profiler": torch_profiler}
    plain: list[float] = []
    added: dict[str, list[float]] = {name: [] for name in blocks}
    order = random.Random(0)
    for _ in range(subject.rounds):
        for name in order.sample(list(blocks), len(blocks)):
            before, during = (
                seconds_in(block, subject.generate, subject.clock) / subject.tokens * 1e6
                for block in (nullcontext, blocks[name])
            )
            plain.append(before)
            added[name].append(during - before)
    print(f"{subject.name}, {subject.tokens} tokens a call")
    show_median("plain", plain)
    ours, theirs = (show_median(f"added by {name}", added[name]) for name in blocks)
    return ours / theirs if theirs > 0 else float("inf")


def time_models(folder: str) -> dict[str, float]:
    """The narrow one has the same modules and next to no arithmetic, so the host bounds it, as on a fast GPU."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    real = transformers.AutoModelForCausalLM.from_pretrained(folder)
    config = transformers.AutoConfig.from_pretrained(folder, n_embd=12, vocab_size=64, eos_token_id=None)
    narrow = time_generate(Subject("narrow distilgpt2", type(real)(config).eval(), 32, 150, time.perf_counter))
    whole = time_generate(Subject("distilgpt2, outside its products", real, 8, 25, OutsideProducts()))
    return {"narrow distilgpt2": narrow, "distilgpt2": whole}


def main() -> int:
    torch.set_num_threads(1)  # which leaves a core for the recorder
    ns = time_calls()
    for name, each in ns.items():
        print(f"{name:26}{each:7.0f} ns")
    slowdowns = time_models(sys.argv[1])
    targets = [
        ("A span, against record_function", ns["span"] / ns["record_function"], 1 / 10),
        ("A counter, against prometheus_client", ns["counter"] / ns["prometheus_client"], 1 / 3),
        *((f"Slowdown of {name}, against torch.profiler", share, 1 / 5) for name, share in slowdowns.items()),
    ]
    print()
    for title, share, most in targets:
        print(f"{title:54} {share:6.3f} of it, target at most {most:.3f}  {'met' if share <= most else 'MISSED'}")
    return 0 if all(share <= most for _, share, most in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
