"""Python's engines on SmolLM2: what pertoken adds to a token, and its rate against the program's own clock.

vLLM, which takes 6 GB, runs only if PERTOKEN_BENCH_ENGINES names it, as in "transformers mlx vllm".
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from devkit import python
from harness import BUILD, PERTOKEN, measure, median_with_interval, show

PAIRS = 150
INTERPRETERS = {"transformers": python.transformers_python, "mlx": python.mlx_python, "vllm": python.vllm_python}
# One thread leaves a core for the recorder, and one process can be switched on and off.
ENV = {**python.VLLM_ENV, "OMP_NUM_THREADS": "1", "VLLM_ENABLE_V1_MULTIPROCESSING": "0"}


def score(engine: str, recording: Path) -> list[bool]:
    program = [INTERPRETERS[engine](), Path(__file__).with_name("paired_tokens.py"), engine, python.smollm(), PAIRS]
    log = measure(
        PERTOKEN, "run", "-o", recording, "--", *program, env=ENV | {"PYTHONPATH": str(python.stage(BUILD))}
    ).stdout
    results = json.loads(log.rpartition("RESULTS")[2].splitlines()[0])
    first = measure(PERTOKEN, "report", recording, "--json", "--range", f":{results['tokens'] - 1}").stdout
    decode = json.loads(first)["phases"]["decode"]
    error, host = decode["tokens_per_second"] / results["rate"] - 1, decode["ledger_ns"]["host"] / decode["wall_ns"]
    cost, low, high = median_with_interval(results["costs"])
    return [
        show(f"{engine}: rate", f"{results['rate']:.1f} tokens/s, error {error:+.2%}", "within 3%", abs(error) <= 0.03),
        show("  host", f"{host:.1%}", "under 10%", host < 0.1),
        show("  added to a token", f"{cost:+.2%} ({low:+.2%} to {high:+.2%})", "at most 1%", cost <= 0.01),
    ]


def main() -> int:
    engines = os.environ.get("PERTOKEN_BENCH_ENGINES", "transformers mlx").split()
    with tempfile.TemporaryDirectory() as folder:
        met = [each for engine in engines for each in score(engine, Path(folder, "run.ptk"))]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
