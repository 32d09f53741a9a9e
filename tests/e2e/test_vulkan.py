"""The Vulkan layer on lavapipe. The programs are in vulkan/, and each way of the workload runs twelve steps."""

import json
import re
import shutil

import pytest

from support.command import run

STEPS = 12
STALL_NS = 20_000_000
OURS = "VK_LAYER_PERTOKEN_timing"
FAULTS = "VK_LAYER_PERTOKEN_faults"
VALIDATION = "VK_LAYER_KHRONOS_validation"
SYSTEM_LAYERS = "/usr/share/vulkan/explicit_layer.d"
WAYS = ["plain", "mixed", "long", "resubmitted", "secondary", "secondary-twice", "pending-twice", "gated", "spinning"]


@pytest.fixture
def workload(build_dir):
    path = build_dir / "tests/e2e/vulkan/vulkan_workload"
    if not path.is_file():
        pytest.skip("the Vulkan layer, the Vulkan loader or glslangValidator was missing when this was built")
    return path


class Profile:
    def __init__(self, pertoken, result):
        self.pertoken, self.stdout, self.stderr = pertoken, result.stdout, result.stderr
        self.report = self.view()
        self.losses = {name: count for name, count in self.report["losses"].items() if count}
        self.notes = " ".join(self.report["notes"])

    def view(self, *flags):
        return json.loads(self.pertoken("report", "run.ptk", "--json", *flags, check=True).stdout)

    @property
    def decode(self):
        return self.report["phases"]["decode"]

    def calls(self, phase="decode"):
        return {op["name"]: op["count"] for op in self.report["phases"][phase]["ops"]}

    def events(self, step):
        return self.view("--step", step)["steps"][0]["events"]

    def device_events(self, step):
        return [event for event in self.events(step) if event["device"] != "cpu"]

    def timestamps_written(self):
        return int(re.search(r"timestamps written: (\d+)", self.stderr)[1])


@pytest.fixture
def profile(pertoken, workload, lavapipe):
    """With `fault`, the layer of faults lies below ours, and the validation layer below that."""

    def go(*ways, flags=(), fault=None, env=None):
        env = {**lavapipe, **(env or {})}
        if fault is not None:
            env |= {"FAULT": fault, "VK_ADD_LAYER_PATH": workload.parent, "FIRST_LAYER": FAULTS}
            env |= {"SECOND_LAYER": VALIDATION}
        return Profile(pertoken, pertoken("run", "-o", "run.ptk", *flags, "--", workload, *ways, env=env, check=True))

    return go


@pytest.fixture
def plain_output(workload, lavapipe):
    return lambda *ways: run([workload, *ways], env=lavapipe, check=True).stdout


@pytest.mark.parametrize("place", ["VK_INSTANCE_LAYERS", "FIRST_LAYER"], ids=["above", "below"])
def test_the_validation_layer_finds_nothing_and_results_are_unchanged(profile, plain_output, place):
    # Some loaders stack the environment's layers in the order in which they find them.
    found = profile(*WAYS, env={place: VALIDATION, "VK_ADD_LAYER_PATH": SYSTEM_LAYERS, "VK_LOADER_DEBUG": "layer"})
    # The validation layer writes to stdout.
    assert found.stdout == plain_output(*WAYS)
    stack = found.stderr.partition("vkCreateDevice layer callstack")[2]
    assert (stack.index(VALIDATION) < stack.index(OURS)) == (place == "VK_INSTANCE_LAYERS")
    assert found.decode["timed_steps"] == STEPS * (len(WAYS) - 2)


@pytest.mark.parametrize("way", ["plain", "resubmitted", "secondary", "gated", "spinning", "ahead"])
@pytest.mark.parametrize("fault", [None, "transfer-only"])
def test_every_execution_is_timed_once_in_the_step_that_submitted_it(profile, plain_output, way, fault):
    found = profile(way, fault=fault)
    assert found.stdout == plain_output(way)
    assert found.losses == {}
    assert found.decode["timed_steps"] == STEPS
    assert found.calls() == {"first": STEPS, "second": STEPS}
    assert found.decode["counts"]["dispatches"] == found.decode["counts"]["barriers"] == 2 * STEPS
    assert sum(found.decode["ledger_ns"].values()) == found.decode["timed_wall_ns"]
    # Times left over from an earlier use of a query would lie before the step.
    first, second = found.device_events(STEPS - 1)
    assert (first["name"], second["name"]) == ("first", "second")
    assert 0 <= first["begin_ns"] < first["begin_ns"] + first["run_ns"] <= second["begin_ns"]


def test_work_that_only_another_queue_waits_for_holds_no_step_back(profile):
    found = profile("uploaded", fault="")
    assert (found.stdout, found.losses) == ("", {})
    assert found.decode["timed_steps"] == STEPS
    assert found.report["devices"][0]["ops"] == 2 * STEPS + 1


def test_an_engine_that_times_its_own_ops_has_nothing_counted_twice(profile):
    found = profile("self-timed")
    assert (found.decode["timed_steps"], found.calls(), found.losses) == (STEPS, {}, {})


def test_a_buffer_may_hold_more_ops_than_a_block_of_queries(profile):
    found = profile("long")
    assert [event["name"] for event in found.device_events(5)] == ["first", "second"] * 35
    assert found.losses == {}


def test_twice_the_work_takes_twice_the_time(profile):
    best = {}
    # Other load only ever adds time, so the least of enough tries is the op's own.
    for _ in range(10):
        found = profile("scaled", env={"LP_NUM_THREADS": 0})
        for event in (event for step in range(STEPS) for event in found.device_events(step)):
            best[event["name"]] = min(best.get(event["name"], event["run_ns"]), event["run_ns"])
        ratios = [best["2x"] / best["1x"], best["4x"] / best["1x"]]
        if ratios == pytest.approx([2, 4], rel=0.15):
            return
    pytest.fail(f"2x and 4x the work took {ratios} times as long")


@pytest.mark.parametrize("fault", [None, "odd-clock", "no-calibration", "odd-clock no-calibration"])
def test_a_stall_between_two_ops_is_gap_and_in_neither(profile, fault):
    found = profile("stalled", fault=fault)
    assert found.losses == {}
    assert ("cannot calibrate" in found.notes) == ("no-calibration" in (fault or ""))
    steps = found.view("--steps")["steps"]
    assert len(steps) == STEPS
    assert all(STALL_NS * 0.99 <= step["ledger_ns"]["gap"] <= step["wall_ns"] for step in steps)
    assert min(step["ledger_ns"]["op"] for step in steps) < STALL_NS / 2
    # A wrong period or a missed wrap would stretch the steps' windows past the device's whole life.
    assert found.report["devices"][0]["span_ns"] < 60e9


def test_copies_allocations_and_names(profile):
    found = profile("mixed")
    counts = found.decode["counts"]
    per_step = {"dispatches": 2, "copies": 3, "barriers": 5, "commits": 1, "cold_allocs": 1, "sync_waits": 1}
    assert {name: counts[name] / STEPS for name in per_step} == per_step
    events = [(each["name"], each["line"], each.get("bytes"), each.get("layer")) for each in found.device_events(3)]
    assert events == [
        ("copy to host", "transfer", 4096, None),
        ("copy to device", "transfer", 4096, None),
        ("fill", "op", 64, None),
        ("stir", "op", None, None),
        ('a "label"\n</script>', "op", None, 3),
    ]
    spans = {(event["name"], event["line"]) for event in found.events(3)}
    assert spans >= {("record commands", "encode"), ("submit", "encode")}
    assert spans >= {("allocate memory", "alloc"), ("wait for fence", "sync")}


def test_a_pipeline_with_no_name_has_the_same_one_in_every_run(profile):
    names = [{name for name in profile("mixed", env={"UNNAMED": 1}).calls() if "pipeline" in name} for _ in range(2)]
    assert names[0] == names[1]
    assert re.fullmatch(r"pipeline [0-9a-f]{8}", *names[0])


def test_a_spin_is_one_wait_however_many_polls_it_takes(profile):
    found = profile("spinning")
    assert STEPS <= found.decode["counts"]["sync_waits"] < STEPS * 10
    assert ("spin on device", "sync") in {(event["name"], event["line"]) for event in found.events(3)}


@pytest.mark.parametrize(("way", "dispatches", "skipped"), [("pending-twice", 4, 4), ("secondary-twice", 3, 2)])
def test_simultaneous_use_is_skipped_and_counted(profile, way, dispatches, skipped):
    found = profile(way)
    assert found.decode["counts"]["dispatches"] == dispatches * STEPS
    assert found.losses == {"missed_op": skipped * STEPS}
    assert found.decode["timed_steps"] == 0
    assert "SIMULTANEOUS_USE" in found.notes


@pytest.mark.parametrize(("way", "stamped_buffers"), [("plain", 3), ("reusable", 3), ("resubmitted", 1)])
def test_under_every_the_other_steps_carry_no_timestamps(profile, way, stamped_buffers):
    found = profile(way, flags=["--every", 4], fault="")
    assert found.timestamps_written() == stamped_buffers * 4
    assert found.calls() == {"first": 3, "second": 3}
    assert found.decode["counts"]["dispatches"] == 2 * STEPS
    assert found.losses == {}


@pytest.mark.parametrize(
    ("fault", "reason", "timed_ops"),
    [
        ("no-timestamps", "takes no timestamps", 0),
        ("transfer-only no-host-reset", "hostQueryReset", 0),
        ("no-queries", "queries ran out", 0),
        ("lost", "device was lost", 8),
    ],
)
def test_a_lesser_device_degrades_to_counts_with_the_reason(profile, plain_output, fault, reason, timed_ops):
    found = profile("plain", fault=fault)
    assert found.stdout == plain_output("plain")
    assert found.decode["counts"]["dispatches"] == 2 * STEPS
    assert sum(found.calls().values()) == timed_ops
    assert found.losses == {"missed_op": 2 * STEPS - timed_ops}
    assert reason in found.notes
    assert reason in " ".join(found.stderr.split())


def test_an_invalid_sample_is_a_call_that_adds_no_time(profile):
    found = profile("plain", fault="garbage")
    assert found.losses == {"invalid_timestamp": STEPS}
    assert {op["name"]: (op["count"], op["total_ns"] > 0) for op in found.decode["ops"]} == {
        "first": (STEPS, False),
        "second": (STEPS, True),
    }


def test_on_other_drivers_results_are_read_as_soon_as_they_are_known(profile):
    assert profile("resubmitted", "ahead", fault="other-vendor").calls() == {"first": 2 * STEPS, "second": 2 * STEPS}


@pytest.mark.parametrize(("name", "steps"), [("frame", STEPS), ("token", STEPS), ("first", STEPS), (None, 1)])
def test_a_program_with_no_steps_gets_them_from_a_label(profile, name, steps):
    found = profile("unmarked", flags=["--step-on", name] if name else [])
    (phase,) = found.report["phases"]
    assert found.report["phases"][phase]["steps"] == steps
    assert found.report["phases"][phase]["counts"]["dispatches"] == 2 * STEPS
    assert found.calls(phase) == {"first": STEPS, "second": STEPS}


@pytest.mark.parametrize("name", ["input", "token"])
def test_a_label_that_names_no_op_marks_steps_too(profile, name):
    found = profile("wrapped", flags=["--step-on", name])
    assert found.report["phases"]["other"]["steps"] == STEPS
    assert found.calls("other") == {"fill": STEPS, "first": STEPS}


def test_a_program_with_no_compute_and_no_steps_is_left_alone(profile):
    found = profile("no-compute", fault="")
    assert found.timestamps_written() == 0
    assert found.report["lanes"] == found.report["devices"] == []


def test_the_users_own_layer_path_is_kept(profile):
    found = profile("plain", env={"VK_LAYER_PATH": SYSTEM_LAYERS, "FIRST_LAYER": VALIDATION})
    assert found.calls() == {"first": STEPS, "second": STEPS}


def test_the_layer_is_found_in_an_installation_that_has_moved(build_dir, workload, lavapipe, tmp_path):
    moved = tmp_path / "a place"
    shutil.copytree(build_dir / "lib", moved / "lib", symlinks=True, ignore=shutil.ignore_patterns("*.a"))
    (moved / "bin").mkdir()
    command = [shutil.copy(build_dir / "bin/pertoken", moved / "bin"), "run", "--no-record", "--json", "--"]
    # The workload links the library of the build, which the moved probes then share.
    report = json.loads(run([*command, workload, "plain"], env=lavapipe, check=True).stderr)
    assert report["devices"][0]["ops"] == 2 * STEPS
