"""Writes the same launches and kernels as an export of Nsight Systems and as a trace of torch.profiler."""

import sqlite3
from contextlib import closing
from pathlib import Path

from kineto_traces import KERNEL_ARGS, KERNELS, KERNELS_PER_STEP, QUEUE, START_NS, STEP_NS, THREAD, slots, span

PROCESS = 1 << 48 | 25286 << 24
# Nsight's table of kernels has 40 columns.
SPARE_COLUMNS = 31
TABLES = f"""
    create table StringIds (id integer primary key, value);
    create table NVTX_EVENTS (start, end, eventType, text, globalTid, textId);
    create table CUPTI_ACTIVITY_KIND_RUNTIME (start, end, eventClass, globalTid, correlationId, nameId, returnValue);
    create table CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, contextId, greenContextId, streamId, correlationId,
        globalPid, demangledName, {", ".join(f"spare{i} default 128" for i in range(SPARE_COLUMNS))});
"""
KERNEL_COLUMNS = "start, end, deviceId, contextId, greenContextId, streamId, correlationId, globalPid, demangledName"


def write_both(export: Path, trace: Path, steps: int) -> int:
    """Returns how many events each holds."""
    with closing(sqlite3.connect(export)) as db, db, trace.open("w") as out:
        db.executescript(TABLES)
        db.executemany("insert into StringIds values (?, ?)", enumerate([*KERNELS, "cudaLaunchKernel_v7000"]))
        out.write('{"traceEvents": [\n')
        for step in range(steps):
            begin_ns, mark = START_NS + step * STEP_NS, "execute_context_0(0)_generation_32(32)"
            row = (begin_ns, begin_ns + STEP_NS - 1000, mark, PROCESS | 1)
            db.execute("insert into NVTX_EVENTS values (?, ?, 59, ?, ?, null)", row)
            out.write(span("user_annotation", mark, THREAD, begin_ns, STEP_NS - 1000, '"Ev Idx": 0'))
            for number, at_ns in slots(step):
                name, ids = number % len(KERNELS), f'"correlation": {number}'
                call = (at_ns, at_ns + 4000, PROCESS | 1, number, len(KERNELS))
                db.execute("insert into CUPTI_ACTIVITY_KIND_RUNTIME values (?, ?, 0, ?, ?, ?, 0)", call)
                db.execute(
                    f"insert into CUPTI_ACTIVITY_KIND_KERNEL ({KERNEL_COLUMNS}) values (?, ?, 0, 1, 0, 7, ?, ?, ?)",
                    (at_ns + 6000, at_ns + 24_000, number, PROCESS, name),
                )
                out.write(span("cuda_runtime", "cudaLaunchKernel", THREAD, at_ns, 4000, f'"cbid": 211, {ids}'))
                out.write(span("kernel", KERNELS[name], QUEUE, at_ns + 6000, 18_000, f"{KERNEL_ARGS}, {ids}"))
        out.write("{}]}")
    return steps * (2 * KERNELS_PER_STEP + 1)
