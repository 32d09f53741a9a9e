"""Per-step counts."""

from pertoken import _native

_ids: dict[str, int] = {}


def count(name: str, amount: int = 1) -> None:
    """Raises a count of the current step: a fixed one such as "dispatches" or "item_reads", or one of your own."""
    known = _ids.get(name, 0)
    if not known and (known := _native.count_register(name)):
        _ids[name] = known
    _native.count(known, amount)


def counts() -> dict[str, int] | None:
    """What all threads have counted since the last reset, or None if pertoken has never been on."""
    return _native.counts_read()


def reset_counts() -> None:
    """Makes `counts()` start again from 0. Steps, snapshots and exporters see no change."""
    _native.counts_reset()
