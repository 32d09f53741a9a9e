"""The working tree as a user would get it."""

import shutil
from pathlib import Path

from devkit import lint
from devkit.paths import ROOT
from support.command import run


def repository_in(folder: Path) -> Path:
    """Makes `folder` a git repository of the working tree, with what is not yet committed."""
    for path in lint.project_files([]):
        copy = folder / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy, follow_symlinks=False)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        run(["git", *words], cwd=folder, check=True)
    return folder
