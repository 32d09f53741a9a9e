"""A recording or another tool's trace, read through the command."""

import csv
import html
import io
import json
import os
import re
import warnings
from pathlib import Path
from typing import Any, Literal

from pertoken import _command

Grouping = Literal["op", "weight", "layer", "tensor"]

# The command puts an apostrophe before a name that a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"\A'(?=[-=+@\t\r\n])")
_TEXT_COLUMNS = {"model", "phase", "line", "name", "tensor", "weight", "type", "device", "track", "shape"}


class Recording:
    """A .ptk file, or a trace of torch.profiler or ONNX Runtime. Each method reads it anew, and may raise Error.

    `str()` gives the text report, and a notebook shows the HTML one. `step_on` names the spans that are steps.
    """

    def __init__(self, path: str | os.PathLike[str], *, step_on: str | None = None) -> None:
        self._path = Path(path).absolute()
        self._path.stat()
        self._options = () if step_on is None else ("--step-on", step_on)
        self._unfinished = False

    @property
    def path(self) -> Path:
        return self._path

    def report(self, *, by: Grouping = "op") -> dict[str, Any]:
        """What `pertoken report --json` gives."""
        return dict(json.loads(self._run("report", "--json", "--by", by)[0]))

    def text(self, *, by: Grouping = "op", top: int | None = None) -> str:
        """What `pertoken report` prints, with `top` rows in each table of ops."""
        return self._run("report", "--by", by, *(() if top is None else ("--top", str(top))))[0]

    def html(self) -> str:
        """The report as one self-contained page."""
        return self._run("report", "--html", "-")[0]

    def steps(self) -> list[dict[str, Any]]:
        """A flat record for each step, with its ledger and counts. What was not measured is None."""
        return self._table("steps")

    def ops(self) -> list[dict[str, Any]]:
        """A flat record for each run of an op, a collective or a copy."""
        return self._table("ops")

    def requests(self) -> list[dict[str, Any]]:
        """A record for each request, with the columns of `pertoken export --table requests`."""
        return self._table("requests")

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"pertoken.Recording({str(self._path)!r})"

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles, ids and scripts stay apart from the notebook's.
        style = "width: 100%; height: 900px; border: 0; resize: vertical"
        page = html.escape(self.html())
        return f'<iframe title="pertoken report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def _run(self, verb: str, *arguments: str) -> tuple[str, str]:
        if self._unfinished:
            raise _command.Error("the block is still being recorded. Ask for its report after it")
        return _command.run(verb, self._path, *self._options, *arguments)

    def _table(self, table: str) -> list[dict[str, Any]]:
        text, remarks = self._run("export", "--format", "csv", "--table", table, "-o", "-")
        # Records have no room for losses and notes.
        for remark in remarks.splitlines():
            warnings.warn(remark, stacklevel=3)
        rows = csv.DictReader(io.StringIO(text, newline=""))
        return [{column: _value(column, cell) for column, cell in row.items()} for row in rows]


def _value(column: str, cell: str) -> str | int | float | None:
    if not cell:
        return None
    if column == "tokens_per_second":
        return float(cell)
    if column in _TEXT_COLUMNS or not cell.removeprefix("-").isdecimal():
        return _FORMULA_GUARD.sub("", cell)
    return int(cell)
