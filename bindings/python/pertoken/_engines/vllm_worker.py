"""vLLM's workers. One that is a process of its own records its part of each step, and the command joins the parts."""

import weakref
from typing import Any

from .. import _native
from . import callers
from .hooks import OTHER, Finish, hook, model_name
from .vllm_scheduler import ENGINE, KEY

_EXECUTING = _native.site("encode", "prepare inputs")
_SAMPLING = _native.site("sample", "choose tokens")


def follow(module: Any) -> None:
    wrapper = module.WorkerWrapperBase
    if not hasattr(wrapper, "sample_tokens"):
        wrapper.sample_tokens = lambda self, *args, **kwargs: self.worker.sample_tokens(*args, **kwargs)
    hook(ENGINE, wrapper, "execute_model", _executing)
    hook(ENGINE, wrapper, "sample_tokens", _sampling)


class _Worker:
    def __init__(self, wrapper: Any) -> None:
        from . import torch_modules

        self._config, self._rank = wrapper.vllm_config, wrapper.global_rank
        self._lane = self._step = 0
        self.has_batch = False
        callers.time_collections()
        model = wrapper.worker.get_model()
        # A compiled model calls none but its outermost modules.
        modules = [(each, name or type(model).__name__, layer) for each, name, layer in torch_modules.modules_of(model)]
        self._spans = torch_modules.Spans(modules, computes=self._config.device_config.device_type == "cpu")
        self._spans.apply()
        self.time_compiling = torch_modules.time_compiling

    def begin(self, key: int) -> None:
        self.end()
        self.has_batch = True
        if not key:
            return
        if not self._lane:
            self._lane = _native.lane_create(model_name(self._config.model_config.model), "main")
            _native.lane_set(self._lane, "part_of", "vllm")
            _native.lane_set_group(self._lane, "workers", self._rank)
        self._step = _native.step_begin(self._lane, OTHER, 0, 0)
        _native.step_is_part(self._step, key, self._rank)

    def end(self) -> None:
        _native.step_end(self._step)
        self._step, self.has_batch = 0, False


_workers: weakref.WeakKeyDictionary[Any, _Worker] = weakref.WeakKeyDictionary()


def _executing(wrapper: Any, scheduler_output: Any, *_args: Any, **_kwargs: Any) -> Finish | None:
    if (key := getattr(scheduler_output, KEY, None)) is None:
        return None
    if (worker := _workers.get(wrapper)) is None:
        worker = _workers[wrapper] = _Worker(wrapper)
    worker.time_compiling()
    worker.begin(key)
    started = _native.now()

    def finish(output: Any) -> None:
        _native.span_since(_EXECUTING, started, 0)
        # With no output, it has yet to be asked for its tokens.
        if output is not None:
            worker.end()

    return finish


def _sampling(wrapper: Any, *_args: Any, **_kwargs: Any) -> Finish | None:
    if (worker := _workers.get(wrapper)) is None or not worker.has_batch:
        return None
    started, watch = _native.now(), callers.threads.watch
    watch.leave_model(callers.SAMPLE)

    def finish(_output: Any) -> None:
        watch.enter_model()
        _native.span_since(_SAMPLING, started, 0)
        worker.end()

    return finish
