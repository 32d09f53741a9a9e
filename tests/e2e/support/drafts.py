"""Speculative decoding, as each build of llama.cpp spells it."""

from pathlib import Path


def drafting(build, draft: Path, most: int = 3) -> list:
    if isinstance(build, int) and build < 9222:
        return ["-md", draft, "--draft-p-min", 0, "--draft-max", most, "--draft-min", 0]
    return ["-md", draft, "--spec-draft-p-min", 0, "--spec-draft-n-max", most, "--spec-type", "draft-simple"]
