"""The stage that builds the packages, and uses each from outside the checkout."""

from collections.abc import Sequence

from devkit import cmake, venvs
from devkit.shell import run


def test(arguments: Sequence[str]) -> None:
    env = {"PERTOKEN_BUILD_DIR": str(cmake.build("dev")), **cmake.CCACHE_ENV}
    run([venvs.python("test"), "-m", "pytest", "-o", "testpaths=tests/packages", *arguments], env)
