"""Programs that use the library, under `pertoken run`: their metrics, decisions and reads reach the report."""

import json
import re
from pathlib import Path

import pytest

from devkit.paths import ROOT
from support import perfetto
from support.command import run

BUSY = r"""
#include <csignal>
#include <pertoken/pertoken.hpp>

const char* const text = "=\"q\"\\\n é </script>\x1b[2J";

int main() {
    const pertoken::Lane lane{"busy"};
    pertoken::Counter{"odd", {.labels = {{"model", text}}}}.add(7);
    pertoken::record_decision(text, text, text);
    pertoken::Gauge{"odd"}.set(1);
    const pertoken::Histogram sizes{"sizes", {.bounds = {9}}};
    for (int i = 0; i < 200000; ++i) {
        const pertoken::Step step{lane, pertoken::Phase::decode};
        sizes.record(i);
    }
    std::raise(SIGKILL);
}
"""


@pytest.fixture(scope="module")
def compiled(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("instrumented")
    (folder / "busy.cpp").write_text(BUSY)
    linking = {
        "shared": [f"-L{build_dir}/lib", "-lpertoken", f"-Wl,-rpath,{build_dir}/lib"],
        "static": [build_dir / "lib/libpertoken.a"],
    }

    def get(name: str, link: str = "shared") -> Path:
        source = (folder if name == "busy" else ROOT / "examples/instruments") / f"{name}.cpp"
        program = folder / f"{name}-{link}"
        if not program.exists():
            run(["g++", "-std=c++20", f"-I{ROOT}/include", source, *linking[link], "-o", program], check=True)
        return program

    return get


def report(pertoken) -> dict:
    return json.loads(pertoken("report", "run.ptk", "--json", check=True).stdout)


def series(found: dict, name: str) -> list[dict]:
    return [metric for metric in found["metrics"] if metric["name"] == name]


@pytest.mark.parametrize("link", ["shared", "static"])
def test_the_report_holds_what_the_process_saw_of_itself(pertoken, compiled, link):
    result = pertoken("run", "-o", "run.ptk", "--", compiled("metrics", link), "--json", check=True)
    own, found = json.loads(result.stdout), report(pertoken)
    assert len(own["metrics"]) == 5
    assert found["metrics"] == own["metrics"]
    assert found["decisions"] == own["decisions"]
    assert re.search(r"planner_fusions +2\n", result.stderr)
    assert re.search(r"autotune_tile_size +10 values, p50 32, p99 128, max 128\n", result.stderr)
    assert re.search(r"tile +transpose 512x512 +\d+ +score \d+\n", result.stderr)


def test_processes_add_up_and_their_lanes_stay_apart(pertoken, compiled):
    programs = [compiled(name) for name in ("metrics", "reads", "counts")] * 2
    pertoken("run", "-o", "run.ptk", "--", "sh", "-c", " && ".join(map(str, programs)), check=True)
    found = report(pertoken)
    assert series(found, "planner_fusions")[0]["value"] == 4
    tiles = series(found, "autotune_tile_size")[0]
    assert (tiles["count"], tiles["sum"], tiles["min"], tiles["max"]) == (20, 4 * 248, 8, 128)
    assert len(found["decisions"]) == 4
    (table,) = found["reads"]
    assert sum(cell["completed_reads"] for cell in table["cells"]) == 30
    assert {
        (each["labels"]["lane"], each["labels"]["phase"]): each["value"] for each in series(found, "pertoken_steps")
    } == {
        (str(lane["id"]), phase): totals["steps"] for lane in found["lanes"] for phase, totals in lane["phases"].items()
    }
    assert len(found["lanes"]) == 4
    assert re.search(r"experts +demand +6 reads, 1.57 MB", pertoken("report", "run.ptk", check=True).stdout)


def test_totals_are_exact_after_ring_overruns_and_a_kill_and_text_stays_text(pertoken, compiled):
    result = pertoken("run", "-o", "run.ptk", "--", compiled("busy"), env={"PERTOKEN_RING_KB": 4})
    found = report(pertoken)
    assert found["losses"]["ring_overrun"] > 0
    assert series(found, "pertoken_output_tokens")[0]["value"] == 200_000
    assert series(found, "sizes")[0]["sum"] == sum(range(200_000))
    assert series(found, "sizes")[0]["buckets"] == [{"le": 9, "count": 10}]

    text = '="q"\\\n é </script>\x1b[2J'
    assert series(found, "odd") == [{"name": "odd", "labels": {"model": text}, "kind": "counter", "value": 7}]
    assert found["decisions"] == [{"pass": text, "subject": text, "choice": text}]
    assert "\x1b" not in result.stderr
    assert found["losses"]["invalid_argument"] == 1
    assert any('"odd": a metric of another kind' in note for note in found["notes"])


@pytest.mark.extra
def test_reads_in_flight_have_tracks_of_their_own_in_perfetto(pertoken, compiled):
    pertoken("run", "-o", "run.ptk", "--", compiled("reads"), check=True)
    pertoken("export", "run.ptk", "--format", "perfetto", "-o", "run.pftrace", check=True)
    columns = "count(*), sum(extract_arg(arg_set_id, 'debug.bytes')), max(depth)"
    source = "slice join track on track_id = track.id where track.name glob 'reads*'"
    reads = 3 * (4 + 1)
    assert perfetto.query(pertoken.cwd / "run.pftrace", reads=(columns, source))["reads"] == [[reads, reads << 18, 0]]
