"""The .deb's control data and layout."""

import gzip
import re

from installing import resolved

from support.command import run


def field(deb_file, name: str) -> str:
    return run(["dpkg-deb", "--field", deb_file, name], check=True).stdout.strip()


def test_depends_names_the_owner_of_every_library_that_is_linked(deb, deb_file):
    linked = set()
    for binary in (deb.command, *deb.prefix.glob("lib/**/*.so")):
        paths = resolved(binary)
        for name in re.findall(r"NEEDED.*\[(lib(?!pertoken).*)\]", run(["readelf", "-d", binary], check=True).stdout):
            linked.add(f"*/{paths[name].parent.name}/{name}")
    found = run(["dpkg-query", "--search", *linked], check=True)
    owners = {line.partition(":")[0] for line in found.stdout.splitlines()}
    assert {"libc6", "libzstd1"} <= owners
    assert {entry.split()[0] for entry in field(deb_file, "Depends").split(", ")} == owners


def test_dpkg_finds_the_versions_in_depends_on_this_machine(deb_file):
    run(["dpkg-checkbuilddeps", "-I", "-d", field(deb_file, "Depends"), "/dev/null"], check=True)


def test_the_layout_is_debians(deb, deb_file):
    listing = [line.split() for line in run(["dpkg-deb", "--contents", deb_file], check=True).stdout.splitlines()]
    modes = {words[5]: words[0] for words in listing}
    assert {words[1] for words in listing} == {"root/root"}
    assert {path.split("/")[2] for path in modes} == {"", "bin", "include", "lib", "share"}
    assert [path for path, mode in modes.items() if mode.startswith("-") and "x" in mode] == ["./usr/bin/pertoken"]
    assert set(modes.values()) == {"drwxr-xr-x", "-rw-r--r--", "-rwxr-xr-x", "lrwxrwxrwx"}
    assert {"./usr/share/man/man1/pertoken.1.gz", "./usr/share/zsh/vendor-completions/_pertoken"} <= set(modes)
    assert not any("carried" in path for path in modes)
    assert "PATH" not in run(["readelf", "-d", deb.command], check=True).stdout


def test_the_changelog_and_the_copyright_agree_with_the_package(deb, deb_file):
    doc = deb.share / "doc/pertoken"
    changelog = gzip.decompress((doc / "changelog.gz").read_bytes()).decode()
    parsed = run(["dpkg-parsechangelog", "-l", "-"], input=changelog, check=True)
    assert parsed.stderr == ""
    for name in ("Version", "Maintainer"):
        assert f"{name}: {field(deb_file, name)}\n" in parsed.stdout
    assert run([deb.command, "--version"]).stdout == f"pertoken {field(deb_file, 'Version')}\n"
    assert all(name in (doc / "copyright").read_text() for name in ("Apache-2.0", "cli11", "nlohmann", "protozero"))
