"""Programs from conda-forge, one environment each."""

import shutil
from pathlib import Path

from devkit import cache
from devkit.shell import CommandFailed, Unavailable, run, say


def environment(name: str, *specs: str, renewed: str = "", platform: str = "") -> Path:
    """The prefix of the environment `name`, which holds `specs`.

    It is made again when `renewed` changes. `platform` is another system than this one. Raises Unavailable.
    """
    wanted = " ".join(specs)

    def install(prefix: Path) -> None:
        client = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if client is None:
            raise Unavailable(f"{wanted} comes from conda-forge, and none of micromamba, mamba and conda is on PATH")
        say(f"Installing {wanted} from conda-forge")
        options = ["--yes", "--override-channels", "-c", "conda-forge"]
        if Path(client).name == "micromamba":
            options.append("--no-pyc")  # Python compiles the few modules that get imported
        options += ["--platform", platform] if platform else []
        try:
            run(
                [client, "create", "--prefix", prefix, *options, *specs],
                {"CONDA_OVERRIDE_OSX": "14.0"} if platform else {},
            )
        except CommandFailed as error:
            raise Unavailable(f"{Path(client).name} could not install {wanted} from conda-forge") from error

    return cache.directory(name, wanted + renewed, install)
