"""Traces in Chrome's format: real ones from beside the checkout, and small ones made up on the spot."""

import gzip
import json
from decimal import Decimal
from pathlib import Path

import pytest

from devkit.paths import ROOT

DEVICE_CATEGORIES = {"kernel", "gpu_memcpy", "gpu_memset"}


def real_trace(name: str) -> Path:
    path = ROOT.parent / "shared/traces" / f"{name}.json.gz"
    if not path.is_file():
        pytest.skip(f"{path} is absent: real traces are not part of this repository")
    return path


def load_exactly(path: Path) -> dict:
    return json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)


def device_events(path: Path) -> list[dict]:
    return [event for event in load_exactly(path)["traceEvents"] if event.get("cat") in DEVICE_CATEGORIES]


def span(cat: str, name: str, begin_us: int, end_us: int, pid: int = 9, tid: int = 9, **args: object) -> dict:
    times = {"ts": begin_us, "dur": end_us - begin_us}
    return {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, **times, "args": args}


def write_trace(path: Path, events: list[dict]) -> Path:
    path.write_text(json.dumps({"traceEvents": events}))
    return path
