"""Device time, for an engine that takes its own timestamps."""

from collections.abc import Iterable
from typing import Any

from pertoken import _native


class Queue:
    """A device's queue or stream, whose ops go into the ledger. It lasts as long as the process, so make it once."""

    def __init__(self, device: str, name: str = "") -> None:
        self._id = _native.queue_create(device, name)

    def ops_wanted(self) -> bool:
        """Whether to take timestamps now."""
        return _native.ops_wanted()

    def submitted(self) -> int:
        """Call it when a buffer with timestamps has been submitted. Its step waits until `report` gets the result."""
        return _native.queue_submitted(self._id)

    def report(
        self,
        submitted: int,
        names: Iterable[str],
        ticks: Iterable[int],
        *,
        ns_per_tick: float = 0,
        busy_ns: int = 0,
        valid_bits: int = 64,
        calibration: tuple[int, int] = (0, 0),
        bytes: Iterable[int] | None = None,
        flops: Iterable[int] | None = None,
    ) -> None:
        """Hands in a finished buffer, from any thread. The ops are given as for a BufferProfile.

        `calibration` is one instant, in the device's ticks and in `time.monotonic_ns()`. Without any, a buffer is taken
        to start as early as it could. `bytes` and `flops` have an amount for each op.
        """
        clock = ns_per_tick, busy_ns, valid_bits, *calibration
        _native.queue_report(self._id, submitted, names, ticks, *clock, bytes, flops)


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
