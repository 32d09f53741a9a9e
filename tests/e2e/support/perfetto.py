"""SQL over a trace, answered by Perfetto's own engine."""

import json
from pathlib import Path

from devkit import trace_tools
from support.command import run

SCRIPT = Path(__file__).with_name("perfetto_query.js")
PROBLEMS = ("name, value", "stats where value > 0 and (severity != 'info' or name glob '*error*' or name glob 'flow*')")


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
