"""Runs the scenes that are named after the model, each between two marks of the clock. It knows nothing of pertoken."""

import json
import sys
import time

from vllm import LLM, SamplingParams
from vllm.v1.sample.logits_processor import LogitsProcessor

PROMPT = [504, 3575, 282, 4649, 314]
STORY = list(range(1000, 1180))


class BanWords(LogitsProcessor):
    """It is slow while any request asks for it."""

    def __init__(self, *_arguments):
        self.is_wanted = False

    def is_argmax_invariant(self):
        return False

    def update_state(self, update):
        if update is not None and update.added:
            self.is_wanted = any(added[1].extra_args for added in update.added)

    def apply(self, logits):
        if self.is_wanted:
            time.sleep(0.051)
        return logits


def generate(prompts, tokens, **options):
    settings = SamplingParams(temperature=0, max_tokens=tokens, ignore_eos=True, **options)
    outputs = engine.generate([{"prompt_token_ids": each} for each in prompts], settings, use_tqdm=False)
    return [
        {
            "tokens": list(each.outputs[0].token_ids),
            "cached": each.num_cached_tokens,
            "queue": each.metrics.scheduled_ts - each.metrics.queued_ts,
            "decoding": each.metrics.last_token_ts - each.metrics.first_token_ts,
        }
        for each in outputs
    ]


def healthy():
    return generate([PROMPT], 48)


def cached():
    return generate([STORY], 1) + generate([[*STORY, 7]], 1)


def slow_processor():
    return generate([PROMPT], 24, extra_args={"ban": True})


def queueing():
    return generate([[first, *PROMPT] for first in range(100, 108)], 12)


def edited_prompt():
    return [generate([[first, *STORY]], 2)[0] for first in range(200, 204)]


if __name__ == "__main__":
    engine = LLM(
        sys.argv[1],
        dtype="float32",
        max_model_len=256,
        enforce_eager=True,
        max_num_seqs=2,
        kv_cache_memory_bytes=256 << 20,
        gpu_memory_utilization=0.2,
        logits_processors=[BanWords],
        disable_log_stats=False,
    )
    results = {name: globals()[name]() for name in sys.argv[2:]}
    print("RESULTS", json.dumps(results))
