"""Building the programs that exercise the device probes, and reading their ops back."""

import csv
import io
from pathlib import Path

import pytest

from devkit.paths import ROOT
from support.command import run

PROGRAMS = ROOT / "tests/e2e/programs"


def probe(build_dir: Path, name: str) -> Path:
    path = build_dir / f"lib/pertoken/libpertoken-{name}.so"
    if not path.is_file():
        pytest.skip(f"this build has no {name} probe")
    return path


def compile_c(source: str, output: Path, *flags: object) -> Path:
    run(["gcc", "-Wall", "-Werror", "-fPIC", "-pthread", PROGRAMS / source, "-o", output, *flags], check=True)
    return output


def with_pertoken(build_dir: Path) -> list[str]:
    return [f"-I{ROOT}/include", f"-L{build_dir}/lib", "-lpertoken", f"-Wl,-rpath,{build_dir}/lib"]


def executions(pertoken) -> list[dict[str, str]]:
    """A row for each op, collective and copy in the steps of run.ptk."""
    table = pertoken("export", "run.ptk", "--format", "csv", "--table", "ops", "-o", "-", check=True).stdout
    return [row for row in csv.DictReader(io.StringIO(table)) if row["step"]]


def only_phase(report: dict) -> dict:
    (phase,) = report["phases"].values()
    return phase


def op_counts(phase: dict) -> dict[str, int]:
    return {op["name"]: op["count"] for op in phase["ops"]}


def says(report: dict, text: str) -> bool:
    return any(text in note for note in report["notes"])
