"""Takes ENGINE, MODEL and PAIRS. Generates once, then in short pairs with pertoken on and off, and prints their times.

bench_engines.py runs it under `pertoken run`, in the engine's own interpreter.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import pertoken

PROMPT = [504, 3575, 282, 4649, 314]
LONG, SHORT = 64, 6

Generate = Callable[[int], list[float]]
"""Makes that many tokens, and gives the time at which each came."""


def on_transformers(folder: str) -> Generate:
    import torch
    import transformers

    torch.set_num_threads(1)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    class Clock(list[float]):
        def put(self, _tokens: Any) -> None:
            self.append(time.perf_counter())

        def end(self) -> None:
            del self[0]  # the prompt

    def generate(tokens: int) -> list[float]:
        clock = Clock()
        model.generate(torch.tensor([PROMPT]), max_new_tokens=tokens, min_new_tokens=tokens, streamer=clock)
        return clock

    return generate


def on_mlx(folder: str) -> Generate:
    import mlx.core as mx
    import mlx_lm
    from mlx_lm.generate import generate_step

    model = mlx_lm.load(folder)[0]
    model.set_dtype(mx.float32)

    def generate(tokens: int) -> list[float]:
        times = [time.perf_counter() for _ in generate_step(mx.array(PROMPT), model, max_tokens=tokens)]
        mx.synchronize()
        return times

    return generate


def on_vllm(folder: str) -> Generate:
    import vllm

    sizes = {"max_model_len": 256, "kv_cache_memory_bytes": 256 << 20, "gpu_memory_utilization": 0.2}
    engine = vllm.LLM(
        folder, dtype="float32", enforce_eager=True, distributed_executor_backend="uni", **sizes
    ).llm_engine

    def generate(tokens: int) -> list[float]:
        settings = vllm.SamplingParams(temperature=0, max_tokens=tokens, ignore_eos=True)
        engine.add_request(str(time.perf_counter_ns()), {"prompt_token_ids": PROMPT}, settings)
        times = []
        while engine.has_unfinished_requests():
            engine.step()
            times.append(time.perf_counter())
        return times[-tokens:]

    return generate


def main() -> None:
    engine, folder, pairs = sys.argv[1:]
    generate = {"transformers": on_transformers, "mlx": on_mlx, "vllm": on_vllm}[engine](folder)

    def token_time(is_on: bool) -> float:
        pertoken.set_enabled(is_on)
        return statistics.median(later - earlier for earlier, later in pairwise(generate(SHORT)))

    first = generate(LONG)
    times = [{is_on: token_time(is_on) for is_on in (i % 2 == 0, i % 2 == 1)} for i in range(int(pairs))]
    results = {"tokens": LONG, "rate": (LONG - 1) / (first[-1] - first[0])}
    print("RESULTS", json.dumps(results | {"costs": [each[True] / each[False] - 1 for each in times]}))


if __name__ == "__main__":
    main()
