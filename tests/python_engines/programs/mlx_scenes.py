"""Runs the scene that each folder is named for, on the model in it."""

import json
import sys
import time
from pathlib import Path

import mlx.core as mx
import mlx.nn as nn
import mlx_lm
from mlx_lm.generate import BatchGenerator
from mlx_lm.models.cache import make_prompt_cache

PROMPT = [504, 3575, 282, 4649, 314]
TOKENS = 12


def stream(model, tokenizer, after_token=lambda: None, **options):
    tokens, times = [], []
    for response in mlx_lm.stream_generate(model, tokenizer, PROMPT, max_tokens=TOKENS, **options):
        times.append(time.perf_counter())
        tokens.append(response.token)
        after_token()
    return {"tokens": tokens, "times": times, "peak_bytes": mx.get_peak_memory()}


def healthy(model, tokenizer):
    return stream(model, tokenizer)


def shallow(model):
    model.model.layers = model.model.layers[:2]
    return model


def loop(model, _tokenizer):
    inputs, cache, tokens = mx.array([PROMPT]), make_prompt_cache(shallow(model)), []
    for _ in range(4):
        inputs = model(inputs, cache=cache)[:, -1:].argmax(-1)
        tokens.append(inputs.item())
    return {"tokens": tokens}


def batch(model, _tokenizer):
    generator = BatchGenerator(shallow(model), completion_batch_size=2, prefill_batch_size=2)
    uids = generator.insert([PROMPT, PROMPT[:3], PROMPT[1:]], [3, 5, 2])
    tokens = {uid: [] for uid in uids}
    while responses := generator.next_generated():
        for response in responses:
            tokens[response.uid].append(response.token)
    return {"tokens": list(tokens.values())}


def speculative(model, tokenizer):
    draft = shallow(mlx_lm.load(sys.argv[1])[0])
    return stream(shallow(model), tokenizer, draft_model=draft, num_draft_tokens=3)


class Checked(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def __call__(self, x):
        if mx.isnan(x).any().item():
            raise ValueError
        return self.inner(x)


def reads(model, tokenizer):
    for layer in model.layers:
        layer.mlp = Checked(layer.mlp)
    return stream(model, tokenizer)


def ban_words(_tokens, logits):
    time.sleep(0.201)
    return logits


def slow_processor(model, tokenizer):
    return stream(shallow(model), tokenizer, logits_processors=[ban_words])


def save():
    time.sleep(0.202)


def slow_reader(model, tokenizer):
    return stream(shallow(model), tokenizer, save)


results = {}
for folder in map(Path, sys.argv[1:]):
    loaded, words = mlx_lm.load(folder)
    # MLX's CPU back end is several times as fast with this type.
    loaded.set_dtype(mx.float32)
    mx.eval(loaded.parameters())
    results[folder.name] = globals()[folder.name](loaded, words)
print(json.dumps(results))
