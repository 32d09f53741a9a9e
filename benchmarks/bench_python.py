"""The Python package against torch.profiler and prometheus_client, interleaved in one run."""

import os
import sys
from pathlib import Path

from devkit import python
from devkit.paths import ROOT, TOOLS
from devkit.shell import CommandFailed, run


def main() -> int:
    staged = python.stage(Path(os.environ["PERTOKEN_BUILD_DIR"]))
    command = [python.torch_python(), ROOT / "benchmarks/python_cases.py", python.model()]
    try:
        run(command, {"PYTHONPATH": f"{staged}:{TOOLS}", "KINETO_LOG_LEVEL": "6"})
    except CommandFailed:
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
