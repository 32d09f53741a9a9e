"""Where each token's time went.

    pertoken.instrument(model)
    with pertoken.profile() as p:
        model.generate(**inputs)
    print(p)

Metrics are always on. Steps, spans, counts and requests are off until `profile()`, `set_enabled(True)`, PERTOKEN=1 or
`pertoken run`. Only the names in `__all__` are public.
"""

from pertoken import _native
from pertoken._command import Error
from pertoken._counts import count, counts, reset_counts
from pertoken._devices import BufferProfile, Queue
from pertoken._instrument import instrument
from pertoken._metrics import Counter, Gauge, Histogram, Snapshot, record_decision
from pertoken._native import Span
from pertoken._profile import profile
from pertoken._reads import ReadTracker, Ticket
from pertoken._recording import Recording
from pertoken._steps import Lane, Request, Step
from pertoken._switch import enabled, set_enabled, share

__version__: str = _native.version

__all__ = [
    "BufferProfile",
    "Counter",
    "Error",
    "Gauge",
    "Histogram",
    "Lane",
    "Queue",
    "ReadTracker",
    "Recording",
    "Request",
    "Snapshot",
    "Span",
    "Step",
    "Ticket",
    "count",
    "counts",
    "enabled",
    "instrument",
    "profile",
    "record_decision",
    "reset_counts",
    "set_enabled",
    "share",
]
