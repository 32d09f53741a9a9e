"""A command that fails harms no file, and no output that gets passed on holds the user's folders."""

import os
import pty
import shutil
import subprocess

import pytest

from support.command import run
from support.pins import PINS
from support.production import eventually
from support.profiling import report_of
from support.traces import span, write_trace

RECORDING = PINS / "0.1/run.ptk"
EARLIER = b"an earlier result"
WRITERS = {
    "csv": ["export", RECORDING, "--format", "csv", "--table", "ops", "-o"],
    "perfetto": ["export", RECORDING, "--format", "perfetto", "-o"],
    "page": ["report", RECORDING, "--html"],
    "diff": ["diff", RECORDING, RECORDING, "--html"],
}


def contents(folder) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("script", ["#!/no/such/interpreter\n", "#!/bin/sh\nexit 3\n"])
@pytest.mark.parametrize("exists", [True, False])
def test_a_program_that_fails_to_start_leaves_an_earlier_recording(pertoken, tmp_path, script, exists):
    (tmp_path / "program").write_text(script)
    (tmp_path / "program").chmod(0o755)
    if exists:
        (tmp_path / "a.ptk").write_bytes(EARLIER)
    before = contents(tmp_path)
    assert pertoken("run", *["-o", "a.ptk"] * exists, "--", "./program").returncode != 0
    assert contents(tmp_path) == before


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("exists", [True, False])
def test_a_limit_on_file_size_gets_a_message_and_leaves_no_part(pertoken, tmp_path, writer, exists):
    if exists:
        (tmp_path / "out").write_bytes(EARLIER)
    before = contents(tmp_path)
    result = run(["prlimit", "--fsize=100", pertoken.path, *WRITERS[writer], "out"], cwd=tmp_path)
    assert (result.returncode, contents(tmp_path)) == (2, before)
    assert "cannot write out: File too large for the limit on file size" in result.stderr


def test_a_full_disk_leaves_the_earlier_file(pertoken, tmp_path, small_tmpfs):
    script = 'echo earlier > shm/out; "$@"; echo $?; ls shm; cat shm/out'
    result = run(
        [*small_tmpfs("16k"), "sh", "-c", script, "sh", pertoken.path, *WRITERS["page"], "shm/out"], cwd=tmp_path
    )
    assert result.stdout.split() == ["2", "out", "earlier"]
    assert "No space left" in result.stderr


def test_a_replaced_file_keeps_its_mode_and_the_links_to_it(pertoken, tmp_path):
    (tmp_path / "real").write_bytes(EARLIER)
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "link").symlink_to("real")
    pertoken(*WRITERS["csv"], "link", check=True)
    assert ((tmp_path / "link").is_symlink(), (tmp_path / "real").stat().st_mode & 0o777) == (True, 0o600)
    assert (tmp_path / "real").read_bytes() == pertoken(*WRITERS["csv"], "/dev/stdout", text=False).stdout


@pytest.mark.parametrize("exists", [True, False])
def test_only_one_run_claims_an_output(machine, pertoken, tmp_path, exists):
    if exists:
        (tmp_path / "a.ptk").write_bytes(EARLIER)
    command = [machine.pertoken, "run", "-o", "a.ptk", "--", machine.engine_program]
    first = machine.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert eventually(first.stdout.readline)
    for second in (["run", "-o", "a.ptk", "--", "true"], [*WRITERS["csv"], "a.ptk"]):
        result = machine.run(*second)
        assert result.returncode == 2
        assert "another pertoken is writing it" in result.stderr
    first.communicate("steps 5\n")
    assert report_of(pertoken, "a.ptk")["phases"]["decode"]["steps"] == 5
    assert not list(tmp_path.glob("*.part"))


def test_no_page_markdown_or_json_holds_a_folder(pertoken, tmp_path):
    runs = []
    for side in ("before", "after"):
        (tmp_path / "private" / side).mkdir(parents=True)
        runs.append(shutil.copy(RECORDING, tmp_path / "private" / side))
    commands = [["report", runs[0], "--json"], ["report", runs[0], "--html", "-"]]
    commands += [["diff", *runs, *form] for form in (["--json"], ["--markdown"], ["--html", "-"])]
    outputs = [pertoken(*command, check=True).stdout for command in commands]
    assert [command for command, output in zip(commands, outputs, strict=True) if "private" in output] == []
    assert '"run.ptk (2)"' in outputs[2]


def test_no_note_holds_the_folder_of_segments(machine, tmp_path):
    broken = 'stem="$PERTOKEN_DIR/pertoken-$PERTOKEN_PRIVATE_RUN"; echo x > "$stem-1.segment"; : > "$stem-2.failed-28"'
    report = machine.run("run", "--no-record", "--json", "--", "sh", "-c", broken).stderr
    assert ("was left out" in report, "could not share" in report, machine.folder.name in report) == (True, True, False)


def test_csv_passes_no_escape_code_to_a_terminal(pertoken, tmp_path):
    trace = write_trace(tmp_path / "trace.json", [span("", "\x1b]0;title\x07", 0, 5)])
    screen, terminal = pty.openpty()
    command = [pertoken.path, "export", trace, "--format", "csv", "--table", "ops", "-o", "-"]
    status = subprocess.run(command, stdout=terminal, stderr=terminal, check=False).returncode
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert (status, b"\x1b" in shown, b"the output is a terminal" in shown) == (2, False, True)
