"""The profile of one command buffer, for an engine that takes its own timestamps."""

from collections.abc import Iterable
from typing import Any

from pertoken import _native


class BufferProfile:
    """Where one buffer's time went; `str()` gives it as a table. It records nothing, and works with pertoken off.

    Give a name for each op, and in `ticks` its start and then its end. Without `ns_per_tick`, the span from the first
    start to the last end is taken to be `busy_ns`.
    """

    op_ns: int
    """During which any op ran."""
    busy_ns: int
    gap_ns: int
    invalid_pairs: int
    rows: list[dict[str, Any]]
    """The "name", "count" and "device_ns" of each op, largest first."""

    def __init__(
        self,
        names: Iterable[str],
        ticks: Iterable[int],
        *,
        ns_per_tick: float = 0,
        busy_ns: int = 0,
        valid_bits: int = 64,
    ) -> None:
        made = _native.buffer_profile(names, ticks, ns_per_tick, busy_ns, valid_bits)
        self.op_ns, self.busy_ns, self.gap_ns, self.invalid_pairs, rows, self._text = made
        self.rows = [{"name": name, "count": count, "device_ns": device_ns} for name, count, device_ns in rows]

    def __str__(self) -> str:
        return self._text
