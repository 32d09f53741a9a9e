"""The Metal probe on a real Objective-C runtime, GNU's, against stand-in classes."""

from pathlib import Path

import pytest

from devkit.paths import ROOT
from support.command import run
from support.profiling import losses, profile

HERE = Path(__file__).parent
MS = 1_000_000


@pytest.fixture
def profiled(pertoken, build_dir, tmp_path):
    def with_metal(*definitions: str, arguments=()) -> dict:
        clang = ["clang", "-fobjc-runtime=gcc", "-w", f"-I{run(['gcc', '-print-file-name=include']).stdout.strip()}"]
        metal, engine = tmp_path / "libmetal.so", tmp_path / "engine"
        run([*clang, *definitions, "-shared", "-fPIC", HERE / "stand_in_metal.m", "-lobjc", "-o", metal], check=True)
        links = [metal, build_dir / "lib/libpertoken.so", f"-Wl,-rpath,{build_dir}/lib", "-lobjc"]
        run([*clang, f"-I{ROOT}/include", HERE / "metal_engine.m", *links, "-o", engine], check=True)
        probe = f"LD_PRELOAD={build_dir}/tests/libpertoken-metal-calls.so"
        result, report = profile(pertoken, "env", probe, engine, *arguments)
        assert result.stdout == run([engine, *arguments], check=True).stdout
        assert result.stdout.count("dispatch") == 32
        assert losses(report) == {}
        return report

    return with_metal


@pytest.mark.parametrize("arguments", [(), ("list",)], ids=["default", "listed"])
def test_each_buffer_is_timed_and_each_call_counted_once(profiled, arguments):
    report = profiled(arguments=arguments)
    decode = report["phases"]["decode"]
    each = {
        "commits": 2,
        "encoders": 2,
        "dispatches": 4,
        "barriers": 2,
        "sync_waits": 2,
        "cold_allocs": 1,
        "residency_flushes": 1,
    }
    assert {name: decode["counts"][name] / 8 for name in each} == each
    assert [(op["name"], op["device"], op["count"]) for op in decode["ops"]] == [("command buffer", "stand-in GPU", 16)]
    assert decode["ledger_ns"]["op"] == pytest.approx(16 * 2 * MS, rel=0.01)
    assert decode["ledger_ns"]["gap"] >= 16 * 0.99 * MS
    assert any("timed by command buffer" in note for note in report["notes"])


@pytest.mark.parametrize("definition", ["-DCHANGED", "-DMISSING"])
def test_it_turns_itself_off_where_a_method_is_not_as_expected(profiled, definition):
    report = profiled(definition)
    assert "Metal's GPUStartTime is not as pertoken expects, so it stopped following Metal." in report["notes"]
    decode = report["phases"]["decode"]
    assert (decode["steps"], decode["ops"], decode["counts"].get("commits", 0)) == (8, [], 0)
