"""Runs the scene that each folder is named for, on the model in it."""

import gc
import json
import sys
import time
from pathlib import Path

import torch
import transformers

PROMPT = torch.tensor([[504, 3575, 282, 4649, 314]])
TOKENS = 24


class Clock:
    """A streamer. Its first call has the prompt."""

    def __init__(self):
        self.times = []

    def put(self, _tokens):
        self.times.append(time.perf_counter())

    def end(self):
        pass


def generate(model, streamer=None, tokens=TOKENS, prompt=PROMPT, **options):
    streamer = streamer or Clock()
    output = model.generate(prompt, max_new_tokens=tokens, min_new_tokens=tokens, streamer=streamer, **options)
    return {"tokens": output[0, prompt.shape[1] :].tolist(), "times": streamer.times[1:]}


def healthy(model):
    return generate(model)


def loop(model, after_token=lambda: None):
    inputs, kept, tokens, times = PROMPT, {}, [], []
    for _ in range(TOKENS):
        output = model(inputs, use_cache=True, **kept)
        kept = {name: output[name] for name in ("cache", "past_key_values") if name in output}
        inputs = output.logits[:, -1:].argmax(-1)
        tokens.append(inputs.item())
        times.append(time.perf_counter())
        after_token()
    return {"tokens": tokens, "times": times}


def scoring(model):
    return {"scores": [model(PROMPT[:, :length]).logits.sum().item() for length in (5, 3, 5)]}


def no_cache(model):
    return generate(model, tokens=12, prompt=PROMPT.repeat(1, 4), use_cache=False)


def shallow(model):
    """On a busy machine, a mistake that computes must outweigh the time lost to other work."""
    model.model.layers = model.model.layers[:2]
    return model


def ban_words(_tokens, scores):
    started = time.perf_counter()
    while time.perf_counter() < started + 0.2: sum(range(500))  # fmt: skip  # noqa: E701
    return scores


def slow_processor(model):
    return generate(shallow(model), tokens=10, logits_processor=[ban_words])


class Typist(Clock):
    def put(self, tokens):
        super().put(tokens)
        time.sleep(0.201)


def slow_streamer(model):
    return generate(model, Typist())


def save():
    time.sleep(0.202)


def slow_loop(model):
    return loop(model, save)


def collecting(model):
    return generate(shallow(model), tokens=10, stopping_criteria=[lambda *_, **__: gc.collect() < 0])


# Two threads that share their CPUs with other work are several times as slow as one.
torch.set_num_threads(1)
results = {}
for folder in map(Path, sys.argv[1:]):
    loaded = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        results[folder.name] = globals()[folder.name](loaded)
print(json.dumps(results))
