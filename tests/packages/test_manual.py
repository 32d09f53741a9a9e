"""The installed man page and completions, in man, groff and the three shells, against the command's own help."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest

from support.command import environment, kill_group, run

SHELLS = {
    "bash": (["bash", "--noprofile", "--norc", "-i"], ". /usr/share/bash-completion/bash_completion"),
    "zsh": (["zsh", "-fi"], "bindkey -e; fpath+=($XDG_DATA_DIRS/zsh/site-functions); autoload compinit; compinit -uD"),
}
TYPED_AND_COMPLETED = {
    "rep": "report",
    "--vers": "--version",
    "report one": "report one.ptk",
    "report one.ptk --by w": "report one.ptk --by weight",
    "report one.ptk --by=la": "report one.ptk --by=layer",
    "report one.ptk --top on": "report one.ptk --top on",
    "export one.ptk --format p": "export one.ptk --format perfetto",
    "diff one.ptk --vs one.ptk tw": "diff one.ptk --vs one.ptk two words.ptk",
    "serve --recordings t": "serve --recordings traces",
    "run -o on": "run -o one.ptk",
    "run -- my-eng": "run -- my-engine",
    "run --every 2 my-eng": "run --every 2 my-engine",
    "run --every=2 my-eng": "run --every=2 my-engine",
    "run -o x -- my-engine -m on": "run -o x -- my-engine -m one.ptk",
    "run my-engine --no-rec": "run my-engine --no-rec",
}


@pytest.fixture(scope="module")
def flags(tarball) -> dict[str, list[str]]:
    """The long options of each verb, as CLI11 prints them."""
    listed = run([tarball.command, "--help"], check=True).stdout.partition("Subcommands:")[2]
    helps = {verb: run([tarball.command, verb, "--help"]).stdout for verb in re.findall(r"^  (\w+)", listed, re.M)}
    found = {verb: re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.M) for verb, text in helps.items()}
    assert "--no-record" in found["run"]
    return found


@pytest.fixture
def place(tarball, tmp_path) -> dict:
    """A folder with a few files, and an environment in which the shells find the tarball."""
    for folder in ("home", "work/traces"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("work/one.ptk", "work/two words.ptk", "home/my-engine"):
        (tmp_path / name).touch(mode=0o755)
    env = {name: None for name in os.environ if name.startswith("XDG_")}
    env |= {"HOME": tmp_path / "home", "XDG_DATA_DIRS": tarball.share, "TERM": "dumb"}
    return {"cwd": tmp_path / "work", "env": env | {"PATH": f"{tarball.command.parent}:{tmp_path}/home:/usr/bin:/bin"}}


def press_tab(shell: str, lines: list[str], cwd: Path, env: dict) -> list[str]:
    """Types each line at a terminal, presses Tab, and has the shell print the arguments that are then there."""
    command, setup = SHELLS[shell]
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(["setsid", "--ctty", *command], cwd=cwd, env=environment(env), **streams)
    os.close(theirs)

    def enter(keys: str) -> str:
        os.write(ours, f"{keys}\n".encode())
        screen = ""
        while "ready>" not in screen:
            assert select.select([ours], [], [], 60)[0], screen
            screen += os.read(ours, 65536).decode(errors="replace")
        return screen

    try:
        # Not the prompt itself, which a shell also prints when it redraws a line.
        ready = "precmd() { printf 'rea''dy>'; }; PROMPT_COMMAND=precmd"
        enter(f"""{setup}; show() {{ shift; printf '<<%s>>\\n' "$*"; }}; {ready}""")
        return [re.findall("<<(.*)>>", enter(f"pertoken {line}\t\x01show "))[0] for line in lines]
    finally:
        kill_group(process)
        os.close(ours)


def ask_fish(lines: list[str], **place) -> list[str]:
    script = "for line in $argv; echo (complete -C \"pertoken $line\" | string split -f1 \\t | string join '|'); end"
    result = run(["fish", "-c", script, "--", *lines], check=True, **place)
    assert result.stderr == ""
    completed = []
    for line, offers in zip(lines, result.stdout.splitlines(), strict=True):
        last = line.split()[-1]
        # fish lists looser matches too, but takes them only if nothing begins with what was typed.
        matches = [offer for offer in offers.split("|") if offer.startswith(last)]
        completed.append(line.removesuffix(last) + matches[0] if len(matches) == 1 else line)
    return completed


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_tab_completes_verbs_options_values_and_the_program(shell, flags, place):
    expected = dict(TYPED_AND_COMPLETED)
    for verb, names in flags.items():
        for name in names:
            if sum(other.startswith(name[:-1]) for other in names) == 1:
                expected[f"{verb} {name[:-1]}"] = f"{verb} {name}"
    lines = list(expected)
    completed = ask_fish(lines, **place) if shell == "fish" else press_tab(shell, lines, **place)
    assert {line: result.rstrip("=/") for line, result in zip(lines, completed, strict=True)} == expected


def test_man_finds_the_page_through_path_and_it_has_every_option(flags, place):
    env = {**place["env"], "MANPATH": None, "MANWIDTH": 200, "LC_ALL": "C.UTF-8"}
    page = run(["man", "pertoken"], env=env, check=True).stdout
    sections = dict(re.findall(r"^   (\w+)\n(.*?)(?=^   \w|^\w)", page, re.M | re.S))
    in_page = {verb: re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", text, re.M) for verb, text in sections.items()}
    assert {verb: ["--help", *names] for verb, names in in_page.items()} == flags
    assert 'eval "$(pertoken env --export)"' in page


def test_groff_has_no_warning(tarball):
    result = run(["groff", "-man", "-ww", "-z", "-Tutf8", tarball.share / "man/man1/pertoken.1"])
    assert (result.returncode, result.stderr) == (0, "")
