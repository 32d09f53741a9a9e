"""The installed library, used as an engine's author would: the examples, every way of linking, and the headers."""

import json
import re
import shlex
from pathlib import Path

import pytest

from devkit.paths import ROOT
from support.command import run

EXAMPLES = ROOT / "examples/instruments"
SOURCES = ("metrics.cpp", "counts.cpp", "reads.cpp", "engine.c")
WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wno-sign-conversion", "-Werror")
OFF = {"PERTOKEN": None}


@pytest.fixture(scope="module")
def prefix(build_dir, tmp_path_factory) -> Path:
    """An installation that was moved after it was made."""
    folder = tmp_path_factory.mktemp("library")
    run(["cmake", "--install", build_dir, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "prefix")


def build_with_cmake(prefix: Path, static: bool) -> Path:
    folder = prefix.parent / "cmake"
    launchers = [f"-DCMAKE_{language}_COMPILER_LAUNCHER=ccache" for language in ("C", "CXX")]
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DSTATIC={static}", *launchers]
    run(["cmake", "-G", "Ninja", "-S", EXAMPLES, "-B", folder, *options], check=True)
    run(["cmake", "--build", folder], check=True)
    return folder


def pkg_config(prefix: Path, *flags: str) -> list[str]:
    env = {"PKG_CONFIG_PATH": next(prefix.rglob("pertoken.pc")).parent}
    return shlex.split(run(["pkg-config", *flags, "pertoken"], env=env, check=True).stdout)


def build_with_pkg_config(prefix: Path, static: bool) -> Path:
    folder = prefix.parent / "pkg-config"
    folder.mkdir(exist_ok=True)
    if static:
        libraries = ["-Wl,-Bstatic", *pkg_config(prefix, "--libs", "--static"), "-Wl,-Bdynamic"]
    else:
        libraries = [*pkg_config(prefix, "--libs"), f"-Wl,-rpath,{pkg_config(prefix, '--variable=libdir')[0]}"]
    for source in map(EXAMPLES.joinpath, SOURCES):
        compiler, standard = ("gcc", "-std=c99") if source.suffix == ".c" else ("g++", "-std=c++20")
        compiled = folder / f"{source.stem}.o"
        if not compiled.exists():
            flags = [standard, *WARNINGS, *pkg_config(prefix, "--cflags")]
            run([compiler, *flags, "-c", source, "-o", compiled], check=True)
        run([compiler, compiled, *libraries, "-o", folder / source.stem], check=True)
    return folder


def by_name(snapshot: dict) -> dict[str, dict]:
    return {metric["name"]: metric for metric in snapshot["metrics"]}


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
@pytest.mark.parametrize("build", [build_with_cmake, build_with_pkg_config], ids=["cmake", "pkg-config"])
def test_the_examples_build_and_give_the_right_totals(prefix, build, static, tmp_path):
    folder = build(prefix, static)
    needed = run(["readelf", "-d", folder / "engine"], check=True).stdout
    assert ("libpertoken" in needed) != static
    assert "libstdc++" not in needed

    tuned = run([folder / "metrics", "--json"], env=OFF, check=True)
    snapshot = json.loads(tuned.stdout)
    assert by_name(snapshot)["planner_fusions"]["value"] == 2
    assert [bucket["count"] for bucket in by_name(snapshot)["autotune_tile_size"]["buckets"]] == [4, 6, 8]
    assert [decision["subject"] for decision in snapshot["decisions"]] == ["transpose 256x256", "transpose 512x512"]
    assert "5 trials, with a mean tile of 49.6" in tuned.stderr

    assert "token 0: counts were never enabled" in run([folder / "counts"], env=OFF, check=True).stderr
    counted = run([folder / "counts"], env={"PERTOKEN": 1, "PERTOKEN_DIR": tmp_path}, check=True)
    assert re.search(r"token 2: dispatches=28 barriers=8 commits=1 .* sync_waits=1 .* cache_moves=2\n", counted.stderr)
    assert "token 2: 28 dispatches" in counted.stdout

    streamed = run([folder / "reads"], env=OFF, check=True)
    assert sum(cell["read_bytes"] for cell in json.loads(streamed.stdout)["cells"]) == 15 * 256 * 1024
    assert "3 of 15 reads were on demand" in streamed.stderr

    snapshot = json.loads(run([folder / "engine"], env=OFF, check=True).stdout)
    assert by_name(snapshot)["pertoken_output_tokens"]["value"] == 2
    assert snapshot["reads"][0]["cells"][0]["read_bytes"] == 8192


def test_a_cmake_project_with_no_cpp_links_either_library(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(plain C)
        find_package(pertoken REQUIRED)
        foreach(library pertoken pertoken_static)
            add_executable(${{library}} {EXAMPLES}/engine.c)
            target_link_libraries(${{library}} pertoken::${{library}})
        endforeach()""")
    run(["cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"], cwd=tmp_path, check=True)
    run(["cmake", "--build", "build"], cwd=tmp_path, check=True)
    assert "2 graphs" in run([tmp_path / "build/pertoken_static"], env=OFF, check=True).stderr


def test_promtool_finds_nothing_wrong_with_the_text(prefix):
    text = run([build_with_pkg_config(prefix, False) / "metrics"], env=OFF, check=True).stdout
    assert 'autotune_trial_seconds_count{shape="512x512"} 5\n' in text
    checked = run(["promtool", "check", "metrics"], input=text)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_numbers_ignore_a_locale_with_a_decimal_comma(prefix, german):
    assert run(["locale", "decimal_point"], env=german).stdout == ",\n"
    output = run([build_with_pkg_config(prefix, False) / "engine"], env={**OFF, **german}, check=True).stdout
    assert by_name(json.loads(output))["cache_fill"]["value"] == 2 / 3


def test_the_library_needs_only_libc_and_exports_only_its_own_names(prefix):
    library = next(prefix.rglob("libpertoken.so.1"))
    needed = re.findall(r"NEEDED.*\[(.*)\]", run(["readelf", "-d", library], check=True).stdout)
    assert [name for name in needed if not name.startswith("ld-")] == ["libc.so.6"]
    names = run(["nm", "-D", "--defined-only", "--format=just-symbols", library], check=True).stdout.split()
    assert "pertoken_counter_add" in names
    assert [name for name in names if not name.startswith("pertoken_")] == []


SITES = """
#include <pertoken/pertoken.hpp>
void work();
void token() {
    pertoken::Step step{pertoken::Phase::decode};
    PERTOKEN_SPAN(encode, "build");
    pertoken::Span span{PERTOKEN_SITE(sync, "wait")};
    pertoken::count(pertoken::Count::dispatches);
    work();
    span.lap(PERTOKEN_SITE(sample, "pick"));
    pertoken::print_counts("token");
}
"""


def assembly(compiler: str, source: str, *flags: str) -> list[str]:
    command = [compiler, "-std=c++20", "-O2", *WARNINGS, f"-I{ROOT}/include", *flags, "-xc++", "-S", "-o-", "-"]
    lines = run(command, input=source, check=True).stdout.splitlines()
    return [line.split("#")[0].strip() for line in lines if re.match(r"\t[a-z]", line)]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_disabled_sites_compile_to_nothing(compiler):
    assert assembly(compiler, SITES, "-DPERTOKEN_DISABLE") == assembly(
        compiler, "void work(); void token() { work(); }"
    )
    assert "pertoken_span_lap" in " ".join(assembly(compiler, SITES))


@pytest.mark.parametrize("site", ['PERTOKEN_SPAN(encode, "x");', "pertoken::count(pertoken::Count::evals);"])
def test_a_site_that_is_off_is_one_load_and_a_branch(site):
    code = assembly("g++", f"#include <pertoken/pertoken.hpp>\nvoid f() {{ {site} }}", "-fno-pie")
    before_branch = code[: next(i for i, line in enumerate(code) if re.match(r"j|cbn?z", line))]
    loads = [line for line in before_branch if "(" in line or "[" in line]
    assert len(loads) == 1
    assert "pertoken_detail_enabled" in " ".join(before_branch)
    assert not any(re.match(r"call|bl\b|lock", line) for line in before_branch)
