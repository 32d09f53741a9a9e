"""Checks the CUDA probe on a real GPU. It needs nvcc, Python and a built pertoken, and no network.

Exit codes: 0 passed, 1 failed, 77 skipped for want of a GPU or of nvcc.
"""

import argparse
import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SKIPPED = 77
TOKENS = 8
MS = 1_000_000


def gpu_count() -> int:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int(0)
    return count.value if driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 else 0


def find_nvcc() -> str | None:
    return shutil.which("nvcc") or shutil.which("nvcc", path=os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin")


def compile_workload(nvcc: str, folder: Path, architecture: str = "native") -> Path:
    program = folder / "workload"
    # The probe demangles names with the program's own C++ library, which a program this small might do without.
    linking = ["-Xlinker", "--no-as-needed", "-lstdc++", "-ldl"]
    subprocess.run([nvcc, f"-arch={architecture}", HERE / "workload.cu", "-o", program, *linking], check=True)
    return program


def findings(report: dict[str, Any]) -> dict[str, bool]:
    """What the report of workload.cu must say, and whether it does."""
    phase = next(iter(report["phases"].values()), {})
    if phase.get("timed_steps") != TOKENS:
        return {"each NVTX range is a timed step": False}
    ledger, counts = phase["ledger_ns"], phase["counts"]

    def ran(name: str, times: int, ms: float) -> bool:
        """Whether a token has that many kernels with this in their name, which take that long together."""
        ops = [op for op in phase["ops"] if name in op["name"]]
        mean_ms = sum(op["total_ns"] for op in ops) / TOKENS / MS
        return sum(op["count"] for op in ops) == times * TOKENS and 0.9 * ms - 0.1 < mean_ms < 1.2 * ms + 0.1

    return {
        "each NVTX range is a timed step": phase["steps"] == TOKENS,
        "nothing is lost": not any(report["losses"].values()),
        "the ledger sums to the wall time": sum(ledger.values()) == phase["timed_wall_ns"],
        "kernels of 1, 2 and 4 ms take that long": all(ran(f"work<{ms}>", 1, ms) for ms in (1, 2, 4)),
        "a stall of 20 ms between two kernels is gap": ledger.get("gap", 0) > 18 * MS * TOKENS,
        "each kernel of a graph is timed": ran("in_graph", 3, 0.3),
        "two kernels of 5 ms on two streams overlap": ran("side_by_side", 2, 5),
        "a kernel named as NCCL's are is comm": 0.4 < ledger.get("comm", 0) / TOKENS / MS < 0.7,
        "copies are transfer": ledger.get("transfer", 0) > 0,
        "a token has 9 dispatches": counts.get("dispatches") == 9 * TOKENS,
        "a token has 2 waits": counts.get("sync_waits") == 2 * TOKENS,
        "a token has 1 allocation": counts.get("cold_allocs") == TOKENS,
        "the GPU is named": any(re.fullmatch(r"GPU \d+ \(.+\)", device["name"]) for device in report["devices"]),
    }


def check(prefix: Path, nvcc: str, folder: Path) -> bool:
    program, recording = compile_workload(nvcc, folder), folder / "run.ptk"
    toolkit = Path(nvcc).resolve().parents[1]
    env = {"CUDA_HOME": str(toolkit), **os.environ}
    env["LD_LIBRARY_PATH"] = ":".join(filter(None, [env.get("LD_LIBRARY_PATH"), str(prefix / "needed")]))

    def output(*command: str | Path) -> str:
        return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    pertoken = prefix / "bin/pertoken"
    printed = output(pertoken, "run", "-o", recording, "--step-on", "token", "--", program)
    results = {"the program's output is unchanged": printed == output(program)}
    results.update(findings(json.loads(output(pertoken, "report", recording, "--json"))))
    for claim, holds in results.items():
        print("ok    " if holds else "FAILED", claim)
    return all(results.values())


def pack(prefix: Path, folder: Path) -> None:
    """Copies this check and a build, with the libraries that the command needs beyond the C and C++ ones."""
    for name in ("bin", "needed"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name in ("check.py", "workload.cu"):
        shutil.copy(HERE / name, folder)
    shutil.copy(prefix / "bin/pertoken", folder / "bin")
    libraries = next(prefix.glob("lib*/**/libpertoken-cuda.so")).parents[1]
    static = shutil.ignore_patterns("*.a")
    shutil.copytree(libraries, folder / libraries.relative_to(prefix), ignore=static, dirs_exist_ok=True)
    for name, path in re.findall(
        r"(\S+) => (/.+) \(", subprocess.check_output(["ldd", prefix / "bin/pertoken"], text=True)
    ):
        if not re.match(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so", name):
            shutil.copy(path, folder / "needed" / name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    built = HERE if (HERE / "bin").is_dir() else HERE.parent.parent / "build/dev"
    parser.add_argument("--prefix", type=Path, default=built, help="a build or an installation (default: %(default)s)")
    parser.add_argument("--pack", type=Path, metavar="FOLDER", help="fill a folder to carry to the GPU's machine")
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()
    if not (prefix / "bin/pertoken").is_file():
        parser.error(f"{prefix} has no bin/pertoken: run ./dev build, or pass --prefix")
    if arguments.pack:
        pack(prefix, arguments.pack)
        return 0
    has_gpu, nvcc = gpu_count() > 0, find_nvcc()
    if not has_gpu or nvcc is None:
        print("nvcc is not on PATH" if has_gpu else "there is no NVIDIA GPU here", "so CUDA is not checked", sep=", ")
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        return 0 if check(prefix, nvcc, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
