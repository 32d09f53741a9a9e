"""What the OpenCL layer adds to a launch on PoCL, and whether twice and four times the work show as that."""

import csv
import io
import statistics
import sys
import tempfile
from pathlib import Path

from devkit.paths import ROOT, cache_dir
from harness import BUILD, PERTOKEN, measure, show

POCL = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "POCL_CACHE_DIR": str(cache_dir() / "pocl")}
PAIRS = 7


def compile_scenes(folder: Path) -> Path:
    flags = [f"-I{ROOT}/include", f"-L{BUILD}/lib", "-lpertoken", f"-Wl,-rpath,{BUILD}/lib", "-lOpenCL"]
    measure("gcc", "-O2", "-pthread", ROOT / "tests/e2e/programs/opencl_scenes.c", "-o", folder / "scenes", *flags)
    return folder / "scenes"


def scaling(scenes: Path) -> bool:
    recording = scenes.with_name("run.ptk")
    measure(PERTOKEN, "run", "-o", recording, "--", scenes, "scaled", env=POCL)
    table = measure(PERTOKEN, "export", recording, "--format", "csv", "--table", "ops", "-o", "-").stdout
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["step"]]
    once, twice, fourfold = (
        min(int(row["run_ns"]) for row in rows if row["name"] == name) for name in ("once", "twice", "fourfold")
    )
    met = abs(twice / once / 2 - 1) < 0.1 and abs(fourfold / once / 4 - 1) < 0.1
    return show("2x and 4x the work", f"{twice / once:.2f}x and {fourfold / once:.2f}x", "within 10%", met)


def cost(scenes: Path) -> None:
    def launch_ns(*prefix: object) -> float:
        return float(measure(*prefix, scenes, "launches", env=POCL).stdout)

    pairs = [(launch_ns(), launch_ns(PERTOKEN, "run", "--no-record", "--")) for _ in range(PAIRS)]
    added = statistics.median(probed - plain for plain, probed in pairs)
    print(f"{'added to an empty kernel':<42}{added:.0f} ns, to {statistics.median(plain for plain, _ in pairs):.0f} ns")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        scenes = compile_scenes(Path(folder))
        met = scaling(scenes)
        cost(scenes)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
