"""Recording a program and reading its report."""

import re
import struct
from pathlib import Path

from support.schema import parsed


def report_of(pertoken, path, *flags) -> dict:
    """The JSON report, after checking what holds for every report."""
    report = parsed("report", pertoken("report", path, "--json", *flags, check=True).stdout)
    for lane in report["lanes"]:
        for phase in lane["phases"].values():
            assert sum(phase["ledger_ns"].values()) == phase["timed_wall_ns"]
            assert sum(op["total_ns"] for op in phase["ops"]) == phase["ledger_ns"].get("op", 0)
            assert not set(phase["unmeasured"]) & set(phase["ledger_ns"])
    return report


def profile(pertoken, *command, flags=(), **options):
    """Runs `command` into run.ptk. Returns the finished process, and the report with its steps."""
    result = pertoken("run", "-o", "run.ptk", *flags, "--", *command, **{"check": True, **options})
    return result, report_of(pertoken, "run.ptk", "--steps")


def losses(report: dict) -> dict:
    return {name: count for name, count in report["losses"].items() if count}


def shapes(report: dict, lane: int | None = None) -> list[tuple[str, int, int]]:
    """Each step's phase, and its tokens in and out."""
    return [(s["phase"], s["input_tokens"], s["output_tokens"]) for s in report["steps"] if lane in (None, s["lane"])]


def number_after(label: str, text: str) -> float:
    found = re.search(label + r"\s*=\s*([\d.]+)", text)
    assert found, f"no {label!r} in:\n{text[-2000:]}"
    return float(found[1])


def bind_locally(library: Path, copy: Path, symbols: set[str]) -> Path:
    """Copies an x86-64 or Arm library, making `symbols` protected: its own calls then bypass any preload."""
    data = bytearray(library.read_bytes())
    (table,) = struct.unpack_from("<Q", data, 0x28)
    size, count = struct.unpack_from("<HH", data, 0x3A)
    sections = [struct.unpack_from("<IIQQQQI", data, table + i * size) for i in range(count)]
    dynamic_symbols, protected = 11, 3
    _, _, _, _, offset, length, names = next(section for section in sections if section[1] == dynamic_symbols)
    changed = set()
    for entry in range(offset, offset + length, 24):
        start = sections[names][4] + struct.unpack_from("<I", data, entry)[0]
        if (name := data[start : data.index(0, start)].decode()) in symbols:
            data[entry + 5] = protected
            changed.add(name)
    assert changed == symbols
    copy.write_bytes(data)
    return copy
