"""The NVTX probe under NVIDIA's own headers, which need no GPU, and how it and the CUDA probe are attached."""

from pathlib import Path

import pytest

from devkit import nvidia
from support import perfetto
from support.devices import compile_c, only_phase, probe, says
from support.profiling import losses, profile

ALONE = {"NVTX_INJECTION64_PATH": None, "CUDA_INJECTION64_PATH": None}


@pytest.fixture(scope="module")
def ranges(build_dir, tmp_path_factory) -> Path:
    probe(build_dir, "nvtx")
    folder, flags = tmp_path_factory.mktemp("nvtx"), ["-isystem", nvidia.headers()]
    library = compile_c("nvtx_ranges.c", folder / "module.so", "-shared", "-DMODULE", *flags)
    return compile_c("nvtx_ranges.c", folder / "ranges", library, *flags)


def test_every_kind_of_range_is_a_span(pertoken, ranges):
    result, report = profile(pertoken, ranges, env=ALONE)
    assert result.stdout == "0 0 1 0 1 0 -1\n"
    assert losses(report) == {}
    pertoken("export", "run.ptk", "--format", "perfetto", "-o", "run.pftrace", check=True)
    rows = perfetto.query(pertoken.cwd / "run.pftrace", spans=("name, dur", "slice where category = 'host'"))["spans"]
    wide = "wide é€\U0001f600"
    names = ["outer", "engine:attention", wide, "in a library", "(unnamed range)", "engine:kept", "handed over"]
    assert sorted(name for name, _ in rows) == sorted(names)
    spans = dict(rows)
    assert spans["outer"] > spans[wide] > 19_900_000


def test_a_range_can_be_the_step(pertoken, ranges):
    _, report = profile(pertoken, ranges, flags=["--step-on", "wide"], env=ALONE)
    assert only_phase(report)["steps"] == 1
    assert only_phase(report)["ledger_ns"]["host"] > 19_900_000


def test_numbered_ranges_do_not_fill_the_table_of_names(pertoken, ranges):
    _, report = profile(pertoken, ranges, "numbered", flags=["--step-on", "token"], env=ALONE)
    assert (only_phase(report)["steps"], losses(report)) == (5000, {})
    assert says(report, "numbers became #")


def test_ranges_past_the_depth_limit_are_counted_and_still_pop_in_order(pertoken, ranges):
    result, report = profile(pertoken, ranges, "deep", env=ALONE)
    assert (result.stdout, losses(report)) == ("0\n", {"table_full": 2})


@pytest.mark.parametrize("variable", ALONE)
def test_another_tools_injection_is_left_in_place_and_reported(pertoken, variable):
    result, report = profile(pertoken, "printenv", variable, env={**ALONE, variable: "/opt/tool/libinject.so"})
    assert result.stdout == "/opt/tool/libinject.so\n"
    assert says(report, f"{variable} names another tool")
    assert f"{variable} names another tool" in result.stderr
    printed = pertoken("env", env={**ALONE, variable: "/opt/tool/libinject.so"}, check=True)
    assert variable not in printed.stdout
    assert f"{variable} names another tool" in printed.stderr


def test_our_own_injection_is_not_taken_for_another_tools(pertoken, build_dir):
    result, report = profile(
        pertoken, "printenv", "NVTX_INJECTION64_PATH", env={**ALONE, "NVTX_INJECTION64_PATH": "/x/libpertoken-nvtx.so"}
    )
    assert Path(result.stdout.strip()) == probe(build_dir, "nvtx")
    assert not says(report, "another tool")
