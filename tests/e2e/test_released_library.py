"""Programs that were written or built for any release work with today's library."""

import shutil
from pathlib import Path

import pytest

from devkit.paths import ROOT
from support.command import run
from support.pins import PINS, RELEASES, abi_lines, check_pinned, pinned, symbols
from support.profiling import losses, profile
from support.schema import parsed

LIBRARY = "lib/libpertoken.so.1"


def is_private(symbol: str) -> bool:
    return symbol.startswith("pertoken_private_")


def test_the_c_abi_is_what_was_released(build_dir, tmp_path):
    exported = [f"symbol {name}" for name in symbols(build_dir / LIBRARY, "--defined-only") if not is_private(name)]
    check_pinned("abi.txt", [*abi_lines(ROOT / "include", tmp_path), *exported])


@pytest.mark.parametrize(
    ("header", "old", "new", "named"),
    [
        ("steps.h", "PERTOKEN_PHASE_MIXED = 2", "PERTOKEN_PHASE_MIXED = 4", "PERTOKEN_PHASE_MIXED 2"),
        ("spans.h", "    uint64_t bytes;", "    uint64_t rows, bytes;", "pertoken_op_work.bytes at 8"),
        ("devices.h", "uint64_t device_ns;", "uint64_t device_ns, more;", "size pertoken_profile_row 24"),
        ("requests.h", "uint32_t tokens", "uint64_t tokens", "call pertoken_request_add_tokens"),
    ],
)
def test_a_change_to_the_abi_is_noticed(header, old, new, named, tmp_path):
    path = shutil.copytree(ROOT / "include", tmp_path / "include") / "pertoken/abi" / header
    path.write_text(path.read_text().replace(old, new))
    gone = pinned("abi.txt") - set(abi_lines(tmp_path / "include", tmp_path))
    assert any(named in line for line in gone)


@pytest.mark.parametrize(("source", "frozen"), [("engine.c", True), ("engine.c", False), ("engine.cpp", False)])
@pytest.mark.parametrize("release", RELEASES)
def test_a_released_program_works(release, source, frozen, released_program, tmp_path):
    """Built with its own release's header, it has that release's structs and constants, as an old binary does."""
    program = released_program(release, source, frozen)
    done = run([program], env={"PERTOKEN": 1 if source.endswith("pp") else None, "PERTOKEN_DIR": tmp_path}, check=True)
    parsed("snapshot", done.stdout)


def test_the_released_programs_use_every_symbol(released_program):
    programs = [
        released_program(release, source, False) for release in RELEASES for source in ("engine.c", "engine.cpp")
    ]
    used = {f"symbol {name}" for program in programs for name in symbols(program)}
    assert {line for line in pinned("abi.txt") if line.startswith("symbol")} - used == {"symbol pertoken_detail_note"}


def test_private_calls_name_their_release_and_probes_need_none_of_them(build_dir, pertoken):
    release = pertoken("--version", check=True).stdout.split()[-1]
    first = (PINS / RELEASES[0] / "include/pertoken/pertoken.h").read_text() + "pertoken_detail_note"
    probes = list((build_dir / "lib/pertoken").glob("libpertoken-*.so"))
    assert probes
    for path in (build_dir / LIBRARY, *probes):
        for name, letter in symbols(path).items():
            if not name.startswith("pertoken_"):
                continue
            assert not is_private(name) or name.endswith(f"_{release}")
            assert letter != "U" or name in first, f"{path.name} cannot load beside the first release's library"


def test_probes_beside_another_releases_library_say_so_and_change_nothing(pertoken, build_dir, llama, model, tmp_path):
    release = pertoken("--version", check=True).stdout.split()[-1].encode()
    other = Path(tmp_path, "other", "libpertoken.so.1")
    other.parent.mkdir()
    other.write_bytes((build_dir / LIBRARY).read_bytes().replace(release, b"9" * len(release)))
    command = [*llama().completion, "-m", model("tiny"), "-p", "Hello", "-n", 8, "-s", 1, "-t", 1, "--ignore-eos"]
    done, report = profile(pertoken, "env", f"LD_LIBRARY_PATH={other.parent}", *command)
    assert done.stdout == run(command, check=True).stdout
    assert any("libpertoken.so.1 of another release" in note for note in report["notes"])
    assert losses(report) == {}
    assert all((phase["ops"], phase["verdict"]["bound"]) == ([], None) for phase in report["phases"].values())
