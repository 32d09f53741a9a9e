"""The entry point that vLLM calls in each of its processes."""

from typing import Any

from .. import _native
from . import vllm_scheduler, vllm_worker
from .hooks import Function, note_fault
from .imports import when_imported


def register() -> None:
    if _native.enabled():
        when_imported("vllm.v1.core.sched.scheduler", _guarded(vllm_scheduler.follow))
        when_imported("vllm.v1.worker.worker_base", _guarded(vllm_worker.follow))


def _guarded(follow: Function) -> Function:
    def guarded(module: Any) -> None:
        try:
            follow(module)
        except Exception as error:
            note_fault(vllm_scheduler.ENGINE, error)

    return guarded
