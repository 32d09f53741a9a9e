"""Translation units: how each is compiled, and which project files it reads."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"]', re.MULTILINE)
# Flags of GCC's that clang refuses outright. Unknown warnings are dealt with by a flag of clang's own.
GCC_ONLY = re.compile(r"-f(no-)?(gnu-unique|fat-lto-objects|lifetime-dse|ipa-[a-z-]+)|-mtls-dialect=.*")


@dataclass(frozen=True)
class Unit:
    source: Path
    directory: Path
    flags: tuple[str, ...]

    def values_of(self, *options: str) -> Iterator[Path]:
        """The paths given to `options`, whether joined to them or not."""
        for flag, following in zip(self.flags, (*self.flags[1:], ""), strict=False):
            for option in options:
                if flag.startswith(option):
                    yield (self.directory / (flag.removeprefix(option) or following)).resolve()

    def inputs(self, root: Path) -> list[Path]:
        """The source and every header under `root` that it may include. Conditions are ignored, which only adds."""
        search = [path for path in self.values_of("-I", "-isystem", "-iquote") if path.is_relative_to(root)]
        found: set[Path] = set()
        pending = [self.source, *self.values_of("-include")]
        while pending:
            path = pending.pop()
            if path in found or not path.is_relative_to(root) or not path.is_file():
                continue
            found.add(path)
            for name in INCLUDE.findall(path.read_bytes()):
                candidates = (directory / name.decode() for directory in (path.parent, *search))
                pending += [candidate.resolve() for candidate in candidates if candidate.is_file()]
        return sorted(found)


def clang_flags(command: str) -> tuple[str, ...]:
    """A CMake compile command without its compiler, input and output."""
    words = iter(shlex.split(command)[1:])
    flags = []
    for word in words:
        if word in ("-o", "-c"):
            next(words)
        elif not GCC_ONLY.fullmatch(word):
            flags.append(word)
    return tuple(flags)


def load(database: Path) -> list[Unit]:
    """One unit for each C or C++ source in a `compile_commands.json`, however many targets compile it."""
    units: dict[Path, Unit] = {}
    for entry in json.loads(database.read_text()):
        directory = Path(entry["directory"])
        source = (directory / entry["file"]).resolve()
        if source.suffix in (".c", ".cc", ".cpp"):
            units.setdefault(source, Unit(source, directory, clang_flags(entry["command"])))
    return list(units.values())
