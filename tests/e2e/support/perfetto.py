"""SQL over a trace, answered by Perfetto's own engine."""

import json
import zlib
from pathlib import Path

from devkit import trace_tools
from support.command import run

SCRIPT = Path(__file__).with_name("perfetto_query.js")
PROBLEMS = ("name, value", "stats where value > 0 and (severity != 'info' or name glob '*error*' or name glob 'flow*')")


def inflated(trace: bytes) -> bytes:
    """The packets inside a trace's compressed ones, for a test that only looks for a name."""
    packets = b""
    while trace:
        # A packet's tag and length, and then the tag and length of its one field.
        for _ in range(4):
            trace = trace[next(i for i, byte in enumerate(trace) if byte < 0x80) + 1 :]
        stream = zlib.decompressobj()
        packets += stream.decompress(trace)
        trace = stream.unused_data
    return packets


def query(trace: Path, **selections: tuple[str, str]) -> dict[str, list[list]]:
    """The rows of each `name=(columns, source)`. The engine must have found nothing wrong with the trace."""
    selections = {**selections, "problems": PROBLEMS}
    statements = [f"select json_array({columns}) from {source}" for columns, source in selections.values()]
    # Compiling the engine well takes far longer than running it badly.
    node = ["node", "--liftoff", "--no-wasm-tier-up"]
    output = run([*node, SCRIPT, trace_tools.perfetto_engine(), trace, *statements], check=True).stdout
    answers = [line.removeprefix("answer: ") for line in output.split("\n") if line.startswith("answer: ")]
    rows = {name: list(map(json.loads, json.loads(answer))) for name, answer in zip(selections, answers, strict=True)}
    assert rows.pop("problems") == []
    return rows
