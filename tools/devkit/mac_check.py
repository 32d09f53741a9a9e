"""`./dev mac`: runs real llama.cpp and MLX under pertoken, and prints how its figures compare with theirs.

On Linux it runs the same engines on the CPU, which tests this command and nothing of macOS.
"""

import json
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from devkit import causes, cmake, engines, models, python
from devkit.paths import ROOT, build_dir
from devkit.shell import DevError, run

IS_MAC = sys.platform == "darwin"
FORMULA = ROOT / "Formula/pertoken.rb"
TOKENS = 96
# A model goes on with this for ever.
PROMPT = "1, 2, 3, 4, 5, 6, 7,"

Check = tuple[str, str, bool]
"""What is checked, the figures, and whether they agree."""


def built_command() -> Path:
    if not IS_MAC:
        return cmake.build("dev") / "bin/pertoken"
    run(["brew", "install", "--quiet", "llama.cpp", *re.findall(r'depends_on "([^"]+)"', FORMULA.read_text())])
    prefix = subprocess.check_output(["brew", "--prefix"], text=True).strip()
    folder = build_dir("mac")
    paths = [f"-DCMAKE_PREFIX_PATH={prefix}/opt/libarchive;{prefix}", f"-DPython_EXECUTABLE={sys.executable}"]
    run(["cmake", "-S", ROOT, "-B", folder, *paths])
    run(["cmake", "--build", folder, "--parallel", "4"])
    return folder / "bin/pertoken"


def output_of(command: Sequence[object]) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise DevError(f"{Path(words[0]).name} ended with {done.returncode}: {done.stderr[-1500:]}")
    return done


def metal_checks(decode: dict[str, Any]) -> Iterator[Check]:
    steps, counts = decode["steps"], decode["counts"]
    on_gpu = sum(op["total_ns"] for op in decode["ops"] if op["name"] == "command buffer") / decode["wall_ns"]
    yield "command buffers' share of a token", f"{on_gpu:.0%}", 0.1 < on_gpu <= 1
    for name in ("commits", "encoders", "dispatches"):
        yield f"{name} a token", f"{counts.get(name, 0) / steps:.1f}", counts.get(name, 0) >= steps / 2


def checks(pertoken: Path, command: list[object], own_rate: Callable[[str], float]) -> Iterator[Check]:
    with tempfile.TemporaryDirectory() as folder:
        alone = output_of(command)
        profiled = output_of([pertoken, "run", "-o", f"{folder}/run.ptk", "--", *command])
        report = json.loads(output_of([pertoken, "report", f"{folder}/run.ptk", "--json"]).stdout)
    texts = [each.stdout.partition("Prompt:")[0] for each in (alone, profiled)]
    yield "the text is unchanged", "", texts[0] == texts[1]
    yield from (("note", note, True) for note in report["notes"])
    lost = {name: count for name, count in report["losses"].items() if count}
    yield "nothing is lost", str(lost or ""), not lost
    if (decode := report["phases"].get("decode")) is None:
        yield "decode steps", "none", False
        return
    tokens = sum(phase["output_tokens"] for phase in report["phases"].values())
    yield "tokens", f"{tokens} of {TOKENS}", tokens == TOKENS
    ours, theirs = decode["tokens_per_second"], own_rate(profiled.stdout + profiled.stderr)
    yield "tokens/s, against its own", f"{ours:.1f} and {theirs:.1f}", abs(ours / theirs - 1) < 0.05
    yield "note", f"without pertoken it made {own_rate(alone.stdout + alone.stderr):.1f} tokens/s", True
    cpus = decode.get("cpus", {})
    yield (
        "CPUs in use",
        f"{cpus.get('running', 0):.2f} of {cpus.get('allowed', 0):.0f}",
        0 < cpus.get("running", 0) <= cpus["allowed"] * 1.1,
    )
    if IS_MAC:
        yield from metal_checks(decode)


def llama_checks(pertoken: Path) -> Iterator[Check]:
    llama = (engines.llama_on_path() if IS_MAC else None) or engines.llama()
    options = ["-m", models.smollm(), "-p", PROMPT, "-n", TOKENS, "--ignore-eos", "--temp", 0]
    yield from checks(pertoken, [*llama.completion, *options], lambda log: causes.own_rate(log, "decode"))


def mlx_checks(pertoken: Path) -> Iterator[Check]:
    packages = [each.replace("[cpu]", "") if IS_MAC else each for each in (*python.MLX, python.TRANSFORMERS)]
    interpreter = python.installed("mlx", Path(sys.executable), packages, newest=False)
    options = ["--model", python.SMOLLM, "--prompt", PROMPT, "--max-tokens", TOKENS, "--ignore-chat-template"]

    def own_rate(log: str) -> float:
        return float(re.findall(r"Generation: \d+ tokens, ([\d.]+)", log)[0])

    yield from checks(pertoken, [interpreter, "-m", "mlx_lm", "generate", *options], own_rate)


def main() -> None:
    pertoken = built_command()
    lines = [f"{output_of([pertoken, '--version']).stdout.strip()} on {platform.platform()}"]
    has_passed = True
    for engine, checked in (("llama.cpp", llama_checks), ("MLX", mlx_checks)):
        results: list[Check] = []
        try:
            results.extend(checked(pertoken))
        except (DevError, ValueError, LookupError) as error:
            results.append(("it ran", repr(error), False))
        has_passed &= all(agrees for _, _, agrees in results)
        for name, figures, agrees in results:
            verdict = "" if name == "note" else "ok" if agrees else "FAILED"
            lines.append(f"{verdict:7}{engine}: {name}{figures and ': '}{figures}")
    print("\nPaste this into an issue:\n\n```text", *lines, "```", sep="\n")
    if not has_passed:
        raise DevError("some checks failed")
