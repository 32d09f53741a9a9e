"""`./dev test python` puts the package on PYTHONPATH, and uses an interpreter that has torch where it can get one."""

import contextlib
import sys
import textwrap

import pytest

import pertoken
from pertoken._command import COMMAND
from support.command import run
from support.production import Machine


@pytest.fixture(autouse=True)
def switched_off():
    yield
    pertoken.set_enabled(False)


@pytest.fixture
def machine(tmp_path):
    """Starts programs and commands that see each other and no others."""
    with contextlib.closing(Machine(COMMAND, sys.executable, tmp_path)) as made:
        yield made


@pytest.fixture
def program(machine):
    """`program(code)` is what the code prints in a new interpreter. It must succeed, with nothing on stderr."""

    def output(code: str, *arguments: object, **env: object) -> str:
        command = [sys.executable, "-c", textwrap.dedent(code), *arguments]
        result = run(command, cwd=machine.cwd, env=machine.env | env, check=True)
        assert result.stderr == ""
        return result.stdout

    return output
