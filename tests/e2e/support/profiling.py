"""Recording a program and reading its report."""

import os
import re
import struct
from collections.abc import Callable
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


def change_symbols(library: Path, copy: Path, wanted: Callable[[str], bool], field: int, value: int) -> Path:
    """Copies an x86-64 or Arm library, setting one byte of the entry of each `wanted` symbol that it defines."""
    data = bytearray(library.read_bytes())
    (table,) = struct.unpack_from("<Q", data, 0x28)
    size, count = struct.unpack_from("<HH", data, 0x3A)
    sections = [struct.unpack_from("<IIQQQQI", data, table + i * size) for i in range(count)]
    dynamic_symbols = 11
    _, _, _, _, offset, length, names = next(section for section in sections if section[1] == dynamic_symbols)
    for entry in range(offset, offset + length, 24):
        name, _, _, section = struct.unpack_from("<IBBH", data, entry)
        start = sections[names][4] + name
        if section != 0 and wanted(data[start : data.index(0, start)].decode()):
            data[entry + field] = value
    assert data != library.read_bytes()
    copy.write_bytes(data)
    return copy


def bind_locally(library: Path, copy: Path, symbols: set[str]) -> Path:
    """Makes `symbols` protected: the library's own calls then bypass any preload."""
    visibility, protected = 5, 3
    return change_symbols(library, copy, symbols.__contains__, visibility, protected)


def without_hooks(build_dir: Path, folder: Path, pattern: str) -> list:
    """A prefix that swaps the ggml probe for one without the hooks that match. To the probe, the engine has then
    renamed those functions."""
    (folder / "pertoken").mkdir()
    (folder / "libpertoken.so.1").symlink_to(build_dir / "lib/libpertoken.so.1")
    probe, binding, local_function = "pertoken/libpertoken-ggml.so", 4, 2
    change_symbols(build_dir / "lib" / probe, folder / probe, re.compile(pattern).fullmatch, binding, local_function)
    return ["env", f"LD_PRELOAD={os.environ.get('LD_PRELOAD', '')}:{folder / probe}"]
