"""`./dev demo`: profiles llama.cpp on a real model."""

import shlex
import subprocess
from pathlib import Path

from devkit import apt, cmake, engines, models
from devkit.paths import ROOT
from devkit.shell import Unavailable, run, say

REPOSITORIES = ("HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2")
PROMPT = "The lighthouse keeper climbed the stairs, looked out over the sea, and"
RECORDING = "build/demo.ptk"


def engine() -> list[str]:
    """The start of a command that takes llama-completion's flags."""
    return (engines.llama_on_path() or engines.llama()).completion


def model() -> Path:
    for repository in REPOSITORIES:
        try:
            return models.from_hub(repository)
        except Unavailable as reason:
            say(str(reason))
    say("Using generated weights in the shape of SmolLM2-135M: the times are real, and the text is nonsense")
    return models.generated("small")


def completion() -> list[str]:
    return [*engine(), "-m", str(model()), "-p", PROMPT, "-n", "64", "-c", "512", "-s", "1", "--ignore-eos"]


def main() -> None:
    apt.install("build")
    pertoken = cmake.build("release").relative_to(ROOT) / "bin/pertoken"
    command = [str(pertoken), "run", "-o", RECORDING, "--", *completion()]
    say(shlex.join(command))
    run(command, stdin=subprocess.DEVNULL)
