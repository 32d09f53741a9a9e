"""Checks many translation units as one. Most of a check's time goes on headers, which a batch reads only once."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devkit.shell import say
from devkit.units import Unit

# What is wrong with a unit, or None.
Check = Callable[[Unit], str | None]


def batches(units: Sequence[Unit]) -> list[list[Unit]]:
    """C++ units that are compiled alike go together. The largest batches come first, so that all cores end together."""
    alike: dict[object, list[Unit]] = defaultdict(list)
    for unit in units:
        alike[unit if unit.source.suffix == ".c" else (unit.directory, unit.flags)].append(unit)
    return sorted(alike.values(), key=len, reverse=True)


def passes_as_one(batch: Sequence[Unit], check: Check) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch) / "batch.cpp"
        source.write_text("".join(f'#include "{unit.source}"  // NOLINT\n' for unit in batch))
        return check(Unit(source, batch[0].directory, batch[0].flags)) is None


def failures(units: Sequence[Unit], check: Check) -> list[Unit]:
    """The units that fail `check`, after printing why. Only a unit's own result fails it: two files that define the
    same private name spoil their batch, and that costs only time."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        groups = batches(units)
        passed = pool.map(lambda batch: len(batch) > 1 and passes_as_one(batch, check), groups)
        doubtful = [batch for batch, ok in zip(groups, passed, strict=True) if not ok]
        for batch in doubtful:
            if len(batch) > 1:
                say(f"Checking {len(batch)} files of {os.path.commonpath([unit.source for unit in batch])} one by one")
        singles = [unit for batch in doubtful for unit in batch]
        faults = {unit: fault for unit, fault in zip(singles, pool.map(check, singles), strict=True) if fault}
    for fault in faults.values():
        print(fault, flush=True)
    return list(faults)
