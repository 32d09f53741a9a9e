"""Naming the Python that is slow, or that waits for the device too often.

An engine's follower says when its thread leaves the model and when it is back. Once such stretches have been slow, a
second thread samples the stack during the next ones. A healthy run never starts that thread.
"""

import _thread
import atexit
import gc
import sys
import threading
import time
from collections import Counter
from pathlib import PurePath
from types import FrameType

from .. import _native

HOST, SAMPLE, WAITS = range(3)
"""As Deed in core/vocabulary.hpp."""

Place = tuple[str, str, int]
"""A function, its file and a line."""

_SHORTEST_SLOW_NS = 400_000
_LEAST_SLOW_SHARE = 0.04
_LEAST_LOST_NS = 3_000_000
_STEPS_WATCHED = 256
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_STRETCH = 0.0002, 0.008, 10
_SHORT_SWITCH_INTERVAL = 0.0001

_PLUMBING = sys.stdlib_module_names | {"torch", "numpy", "mlx"}
_OWN = (__name__.partition(".")[0] + ".", "pertoken.")
_LOOPS = ("transformers.generation.utils", "mlx_lm.generate", "vllm.v1.engine", "vllm.v1.worker")


def _place_of(frame: FrameType) -> Place:
    """The file is named from its package down."""
    code, package = frame.f_code, frame.f_globals.get("__package__")
    folders = package.split(".") if isinstance(package, str) and package else []
    file = "/".join([*folders, PurePath(code.co_filename).name])
    return getattr(code, "co_qualname", code.co_name), file, frame.f_lineno or 0


def culprit(frame: FrameType | None) -> Place | None:
    """The innermost of the user's own functions that the engine's loop has called, or else of a library's."""
    library = None
    while frame is not None:
        module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
        if module.startswith(_OWN):
            break
        is_installed = "-packages/" in file
        if module.partition(".")[0] not in _PLUMBING:
            if not is_installed and not module.startswith(_LOOPS):
                return _place_of(frame)
            library = library or frame
            if module.startswith(_LOOPS):
                break
        frame = frame.f_back
    return library and _place_of(library)


def record_wait(frame: FrameType | None) -> None:
    if (place := culprit(frame)) is not None:
        _native.caller_record(WAITS, 1, *place)


def name_callers_of_evals(_mlx: object) -> None:
    _native.on_many_waits(lambda: record_wait(sys._getframe(1)))
    atexit.register(_native.on_many_waits, None)


def time_collections() -> None:
    if _native.on_collection not in gc.callbacks:
        gc.callbacks.append(_native.on_collection)


class _Switching:
    """A thread that only computes keeps the GIL for the switch interval, which is longer than many a slow stretch."""

    usual: float | None = None

    @classmethod
    def hasten(cls) -> None:
        if cls.usual is None and (usual := sys.getswitchinterval()) > 2 * _SHORT_SWITCH_INTERVAL:
            cls.usual = usual
            sys.setswitchinterval(_SHORT_SWITCH_INTERVAL)

    @classmethod
    def restore(cls) -> None:
        usual, cls.usual = cls.usual, None
        if usual is not None and sys.getswitchinterval() < 2 * _SHORT_SWITCH_INTERVAL:
            sys.setswitchinterval(usual)


class Watch:
    """One generating thread."""

    def __init__(self) -> None:
        self._thread = _thread.get_ident()
        self._deed: int | None = None
        self._left_ns = self._sampled_ns = self._returned_ns = 0
        self._lost_ns = 0.0
        """In slow stretches, beyond their share of the time."""
        self._steps_to_watch = 0
        self._samples: list[tuple[int, Place, int]] = []
        self._has_sampler = False
        self._idle = _thread.allocate_lock()
        self._idle.acquire()

    def leave_model(self, deed: int) -> None:
        """Also for going on from one deed to another."""
        was_inside, self._deed = self._deed is None, deed
        if not was_inside:
            return
        self._left_ns = self._sampled_ns = _native.python_clock()
        if self._steps_to_watch:
            _Switching.hasten()
            if self._idle.locked():
                self._idle.release()

    def enter_model(self) -> None:
        """The stretch since `leave_model` held a token up."""
        if self._deed is None:
            return
        self._deed = None
        outside_ns, now_ns = _native.python_clock() - self._left_ns, time.monotonic_ns()
        if self._steps_to_watch:
            self._steps_to_watch -= 1
            self._record_samples()
        slow_ns = outside_ns if outside_ns > _SHORTEST_SLOW_NS else 0
        self._lost_ns = max(self._lost_ns + slow_ns - _LEAST_SLOW_SHARE * (now_ns - self._returned_ns), 0)
        if self._lost_ns > _LEAST_LOST_NS:
            self._lost_ns = 0
            self._steps_to_watch = _STEPS_WATCHED
            if not self._has_sampler:
                self._has_sampler = True
                _thread.start_new_thread(self._run_sampler, ())
        self._returned_ns = now_ns

    def rest(self) -> None:
        """The stretch since `leave_model` held nothing up."""
        self._deed = None
        self._samples = []
        self._returned_ns = time.monotonic_ns()
        _Switching.restore()

    def _record_samples(self) -> None:
        _Switching.restore()
        samples, self._samples = self._samples, []
        totals: Counter[tuple[int, Place]] = Counter()
        for deed, place, ns in samples:
            totals[deed, place] += ns
        for (deed, place), ns in totals.items():
            _native.caller_record(deed, ns, *place)

    def _run_sampler(self) -> None:
        try:
            while self._idle.acquire(timeout=_LONGEST_STRETCH):
                self._sample_stretch()
        finally:
            self._steps_to_watch = 0
            self._has_sampler = False
            _Switching.restore()

    def _sample_stretch(self) -> None:
        stretch, pause, deadline = self._left_ns, _FIRST_PAUSE, time.monotonic() + _LONGEST_STRETCH
        while time.monotonic() < deadline:
            time.sleep(pause)
            if (deed := self._deed) is None or self._left_ns != stretch:
                return
            now_ns = _native.python_clock()
            ns, self._sampled_ns = now_ns - self._sampled_ns, now_ns
            if ns > 0 and (place := culprit(sys._current_frames().get(self._thread))) is not None:
                self._samples.append((deed, place, ns))
            pause = min(1.3 * pause, _LONGEST_PAUSE)
            if pause == _LONGEST_PAUSE:
                _Switching.restore()


class _Threads(threading.local):
    def __init__(self) -> None:
        self.watch = Watch()


threads = _Threads()
