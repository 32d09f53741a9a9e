"""vLLM's scheduler. A step runs from the scheduling of a batch to the end of its update. Several may be in flight."""

import itertools
import os
import sys
import time
import weakref
from typing import Any

from .. import _native
from . import callers
from .hooks import DECODE, MIXED, PREFILL, Finish, check_version, hook, model_name

ENGINE = "vLLM"

KEY = "pertoken_key"
"""An attribute of a scheduled batch, which travels with it to the workers. It is 0 where they share this process."""

_SCHEDULING = _native.site("host", "schedule")
_UPDATING = _native.site("host", "update from output")
_ENDINGS = {"stop": "stop", "length": "length", "abort": "cancelled", "error": "error", "repetition": "stop"}


def follow(module: Any) -> None:
    kind = module.Scheduler
    hook(ENGINE, kind, "__init__", lambda scheduler, *_, **__: lambda _: _state_of(scheduler))
    hook(ENGINE, kind, "add_request", lambda scheduler, request, *_, **__: _state_of(scheduler).add(request))
    hook(ENGINE, kind, "schedule", lambda scheduler, *_, **__: _state_of(scheduler).scheduling(scheduler))
    hook(ENGINE, kind, "update_from_output", _updating)
    hook(ENGINE, kind, "finish_requests", lambda scheduler, *_, **__: _state_of(scheduler).end_finished)


class _Scheduler:
    def __init__(self, config: Any) -> None:
        version = sys.modules["vllm"].__version__
        check_version(ENGINE, version, (0, 32), (0, 32))
        callers.time_collections()
        parallel = config.parallel_config
        is_apart = parallel.distributed_executor_backend not in ("uni", "external_launcher")
        self._workers = parallel.world_size if is_apart else 0
        self._lane = _native.lane_create(model_name(config.model_config.model), "main")
        settings = {
            "engine": "vllm",
            "build": version,
            "device": config.device_config.device_type,
            "weight_type": str(config.model_config.dtype).removeprefix("torch."),
            "context": config.model_config.max_model_len,
            "slots": config.scheduler_config.max_num_seqs,
            "batch": config.scheduler_config.max_num_batched_tokens,
            "prefix_cache": "on" if config.cache_config.enable_prefix_caching else "off",
            "ranks": parallel.world_size,
        }
        for name, value in settings.items():
            _native.lane_set(self._lane, name, str(value))
        _native.lane_serves(self._lane)
        self._keys = itertools.count(int.from_bytes(os.urandom(7), "big") + 1)
        self._requests: dict[str, tuple[int, Any]] = {}
        """Ours, and vLLM's."""
        self._unstarted: set[str] = set()
        self.is_updating = False
        self._in_flight: dict[int, tuple[int, int]] = {}
        """By the id of its batch: a step, and its tokens."""

    def add(self, request: Any) -> None:
        if request.request_id not in self._requests:
            waited_ns = max(int((time.time() - request.arrival_time) * 1e9), 0)
            self._requests[request.request_id] = _native.request_begin(self._lane, waited_ns), request
            self._unstarted.add(request.request_id)

    def scheduling(self, scheduler: Any) -> Finish:
        callers.threads.watch.enter_model()
        started = _native.now()
        return lambda batch: self._scheduled(scheduler, batch, started) if batch else None

    def _scheduled(self, scheduler: Any, batch: Any, started: int) -> None:
        for name in batch.preempted_req_ids or ():
            if name in self._requests:
                _native.request_preempt(self._requests[name][0])
        if not batch.total_num_scheduled_tokens:
            return
        drafts = batch.scheduled_spec_decode_tokens
        joined, decoding, context = [], 0, 0
        for name, tokens in batch.num_scheduled_tokens.items():
            ours, request = self._requests.get(name) or (0, scheduler.requests[name])
            joined.append(ours)
            context += (computed := request.num_computed_tokens)
            decoding += computed - tokens >= request.num_prompt_tokens and tokens <= 1 + len(drafts.get(name, ()))
            if name in self._unstarted:
                self._unstarted.remove(name)
                cached = computed - tokens
                repeated = _native.repeated_in(request.prompt_token_ids or (), cached)
                _native.request_set_prompt(ours, cached, max(request.num_prompt_tokens - cached, 0), repeated)
        phase = DECODE if decoding == len(joined) else MIXED if decoding else PREFILL
        step = _native.step_begin_at(self._lane, phase, batch.total_num_scheduled_tokens, started)
        self._in_flight[id(batch)] = step, batch.total_num_scheduled_tokens
        for ours in joined:
            _native.request_join(ours, step)
        _native.step_set_batch(step, len(joined), context)
        _native.step_set_cache_use(step, int(scheduler.kv_cache_manager.usage * 1e6))
        key = next(self._keys) if self._workers else 0
        if key:
            _native.step_has_parts(step, key, self._workers)
        setattr(batch, KEY, key)
        _native.span_since(_SCHEDULING, started, step)

    def updated(self, batch: Any, by_client: Any, started: int) -> None:
        step, input_tokens = self._in_flight.pop(id(batch), (0, 0))
        emitted, self.is_updating = 0, False
        try:
            for output in (output for outputs in (by_client or {}).values() for output in outputs.outputs):
                emitted += len(output.new_token_ids)
                if (known := self._requests.get(output.request_id)) is not None:
                    _native.request_add_tokens(known[0], len(output.new_token_ids))
                    if output.finish_reason is not None:
                        self._end(output.request_id, output.finish_reason)
        finally:
            if step:
                _native.step_set_tokens(step, input_tokens, emitted)
                _native.span_since(_UPDATING, started, step)
                _native.step_end(step)
        if self._requests and not self._in_flight:
            callers.threads.watch.leave_model(callers.HOST)
        else:
            callers.threads.watch.rest()

    def _end(self, name: str, reason: object) -> None:
        self._unstarted.discard(name)
        _native.request_end(self._requests.pop(name)[0], _ENDINGS.get(str(reason)))

    def end_finished(self, _result: Any) -> None:
        """For those that were given up. One that ended by itself has tokens that have yet to be counted."""
        for name, (_, request) in list(self._requests.items()):
            if request.is_finished() and not (self.is_updating and str(request.get_finished_reason()) != "abort"):
                self._end(name, request.get_finished_reason())
        if not self._requests:
            callers.threads.watch.rest()


_schedulers: weakref.WeakKeyDictionary[Any, _Scheduler] = weakref.WeakKeyDictionary()


def _state_of(scheduler: Any) -> _Scheduler:
    if (state := _schedulers.get(scheduler)) is None:
        state = _schedulers[scheduler] = _Scheduler(scheduler.vllm_config)
    return state


def _updating(scheduler: Any, scheduler_output: Any, *_args: Any, **_kwargs: Any) -> Finish:
    state, started = _state_of(scheduler), _native.now()
    state.is_updating = True
    return lambda by_client: state.updated(scheduler_output, by_client, started)
