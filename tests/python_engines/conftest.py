"""`./dev test engines` runs these in an interpreter that has the engines. The programs know nothing of pertoken."""

import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import pytest
from scenes import ALONE, PROGRAMS, Profiled

from devkit import python
from devkit.shell import Unavailable, excuse
from support.command import Program, run
from support.profiling import losses, profile


@pytest.fixture(scope="session")
def build_dir() -> Path:
    return Path(os.environ["PERTOKEN_BUILD_DIR"])


@pytest.fixture
def pertoken(build_dir, tmp_path) -> Program:
    return Program(build_dir / "bin/pertoken", tmp_path)


@pytest.fixture(scope="session")
def smollm() -> Path:
    try:
        return python.smollm()
    except Unavailable as reason:
        pytest.skip(excuse(reason))


@pytest.fixture(scope="session")
def scenes(build_dir, smollm, tmp_path_factory):
    def command(program: str, names: tuple[str, ...]) -> tuple[list, Path]:
        folder = tmp_path_factory.mktemp("scenes")
        for name in names:
            (folder / name).symlink_to(smollm)
        interpreter = os.environ["PERTOKEN_DEV_MLX"] if program.startswith("mlx") else sys.executable
        return [interpreter, PROGRAMS / program, *(folder / name for name in names)], folder

    class Scenes:
        @staticmethod
        def alone(program: str, *names: str) -> dict:
            return json.loads(run(command(program, names)[0], env=ALONE, check=True, timeout=600).stdout)

        @staticmethod
        def profiled(program: str, *names: str, prefix: Sequence[object] = ()) -> Profiled:
            words, folder = command(program, names)
            pertoken = Program(build_dir / "bin/pertoken", folder)
            result, report = profile(pertoken, *prefix, *words, env=ALONE, timeout=600)
            assert losses(report) == {}
            assert [note for note in report["notes"] if "pertoken knows" not in note] == []
            assert str(PROGRAMS.parent) not in json.dumps(report)
            return Profiled(report, json.loads(result.stdout))

    return Scenes
