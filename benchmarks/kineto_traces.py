"""Writes traces of any size, with the categories, fields, layout and order of events that torch.profiler uses."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

KERNELS_PER_STEP = 400
KERNEL_PERIOD_NS = 25_000
STEP_NS = (KERNELS_PER_STEP + 1) * KERNEL_PERIOD_NS
START_NS = 1_428_625_731_896_179
THREAD = '"pid": 25286, "tid": 25286'
QUEUE = '"pid": 0, "tid": 7'

OPS = ["aten::mm", "aten::add", "aten::mul", "aten::silu", "aten::copy_", "aten::_scaled_dot_product_flash_attention"]
KERNELS = [
    *(f"sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize{n}x128x64_warpgroupsize2x1x1_kernel" for n in (64, 128)),
    *(
        f"void at::native::vectorized_elementwise_kernel<4, at::native::{functor}<c10::BFloat16>, "
        f"std::array<char*, 3ul> >(int, at::native::{functor}<c10::BFloat16>, std::array<char*, 3ul>)"
        for functor in ("CUDAFunctor_add", "MulFunctor", "SiluFunctor", "CopyFunctor")
    ),
]
OP_ARGS = (
    '"Record function id": 0, "Concrete Inputs": ["", ""], "Input type": ["c10::BFloat16", "c10::BFloat16"], '
    '"Input Strides": [[4096, 1], [1, 4096]], "Input Dims": [[32, 4096], [4096, 4096]]'
)
KERNEL_ARGS = (
    '"queued": 0, "device": 0, "context": 1, "stream": 7, "registers per thread": 168, "shared memory": 231424, '
    '"blocks per SM": 0.969697, "warps per SM": 11.636364, "grid": [128, 1, 1], "block": [384, 1, 1], '
    '"est. achieved occupancy %": 0'
)


@dataclass(frozen=True)
class Style:
    graph: bool  # one launch a step, as in serving, or else one for each kernel, under PyTorch's ops and Python's calls
    marks: bool = True


def microseconds(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}"


def span(cat: str, name: str, row: str, begin_ns: int, duration_ns: int, args: str) -> str:
    return (
        f'  {{\n    "ph": "X", "cat": "{cat}", "name": "{name}", {row},\n'
        f'    "ts": {microseconds(begin_ns)}, "dur": {microseconds(duration_ns)},\n'
        f'    "args": {{\n      {args}\n    }}\n  }},\n'
    )


def flow(phase: str, row: str, at_ns: int, correlation: int) -> str:
    return (
        f'  {{\n    "ph": "{phase}", "id": {correlation}, {row}, "ts": {microseconds(at_ns)},\n'
        '    "cat": "ac2g", "name": "ac2g"\n  },\n'
    )


def slots(step: int) -> Iterator[tuple[int, int]]:
    """A number and a time for each kernel of a step."""
    for slot in range(KERNELS_PER_STEP):
        yield step * KERNELS_PER_STEP + slot + 1, START_NS + step * STEP_NS + slot * KERNEL_PERIOD_NS


def host_events(style: Style, step: int, random: Random) -> Iterator[str]:
    if style.marks:
        name = "execute_context_0(0)_generation_32(32)"
        yield span("user_annotation", name, THREAD, START_NS + step * STEP_NS, STEP_NS - 1000, '"Ev Idx": 0')
    if style.graph:
        return
    for number, at_ns in slots(step):
        caller = f"torch/nn/modules/module.py({1700 + number % 50}): _call_impl"
        yield span("python_function", caller, THREAD, at_ns, 20_000, f'"Python id": {number}, "Ev Idx": {number}')
        for depth, name in enumerate(["aten::linear", OPS[number % len(OPS)]], 1):
            args = f'"External id": {2 * number + depth}, {OP_ARGS}, "Ev Idx": {2 * number + depth}'
            yield span(
                "cpu_op", name, THREAD, at_ns + 1000 * depth, 19_000 - 2000 * depth - random.randrange(999), args
            )


def device_events(style: Style, step: int, random: Random) -> Iterator[str]:
    correlation = 0
    for number, at_ns in slots(step):
        if not style.graph or correlation == 0:
            correlation = number
            name = "cudaGraphLaunch" if style.graph else "cudaLaunchKernel"
            args = f'"External id": {2 * number + 2}, "cbid": 211, "correlation": {correlation}'
            yield span("cuda_runtime", name, THREAD, at_ns + 3000, random.randrange(3000, 6000), args)
            yield flow("s", THREAD, at_ns + 3000, correlation)
        begin_ns = at_ns + random.randrange(9000, 10_000)
        args = f'"External id": {2 * number + 2}, "correlation": {correlation}, {KERNEL_ARGS}'
        yield span("kernel", KERNELS[number % len(KERNELS)], QUEUE, begin_ns, random.randrange(2000, 24_000), args)
        yield flow("f", QUEUE, begin_ns, correlation)


def write_trace(path: Path, style: Style, size: int) -> None:
    """Writes a little over `size` bytes."""
    sections: list[Callable[[Style, int, Random], Iterator[str]]] = [host_events, device_events]
    random = Random(1)
    steps = size // sum(len("".join(section(style, 0, random))) for section in sections) + 1
    with path.open("w") as out:
        devices = json.dumps([{"id": 0, "name": "NVIDIA H100 80GB HBM3"}])
        out.write(f'{{\n  "schemaVersion": 1,\n  "deviceProperties": {devices},\n  "traceEvents": [\n')
        for section in sections:
            for step in range(steps):
                out.write("".join(section(style, step, random)))
        out.write(f'  {{"name": "process_name", "ph": "M", {THREAD}, "args": {{"name": "python3"}}}}\n  ]\n}}\n')
