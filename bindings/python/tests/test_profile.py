"""profile(), and what a recording gives."""

import gc
import time
from html.parser import HTMLParser

import pytest

import pertoken
from pertoken import Recording, Span, Step


def decode(steps: int, op: str = "matmul") -> None:
    for _ in range(steps):
        with Step("decode"), Span("op", op, layer=2):
            pertoken.count("dispatches")


def test_a_block_holds_only_its_own_steps_and_totals_and_puts_the_switch_back():
    counter = pertoken.Counter("in_block")
    with pertoken.profile() as outer:
        decode(2)
        counter.inc(100)
        with pertoken.profile() as inner:
            decode(3)
            counter.inc(7)
        assert pertoken.enabled()
        decode(4)
        with pytest.raises(pertoken.Error, match="still being recorded"):
            outer.report()
    assert not pertoken.enabled()
    for recording, steps, total in [(inner, 3, 7), (outer, 9, 107)]:
        report = recording.report()
        assert (report["phases"]["decode"]["steps"], report["phases"]["decode"]["counts"]["dispatches"]) == (steps,) * 2
        assert [metric["value"] for metric in report["metrics"] if metric["name"] == "in_block"] == [total]
        assert not any(report["losses"].values())


def test_a_block_that_raises_is_recorded_and_a_named_file_outlasts_the_result(tmp_path):
    with pytest.raises(KeyboardInterrupt), pertoken.profile(tmp_path / "a b.ptk"):
        decode(2)
        raise KeyboardInterrupt
    with pertoken.profile() as temporary:
        pass
    assert temporary.steps() == []
    path = temporary.path
    del temporary
    gc.collect()
    assert not path.exists()
    assert len(Recording(tmp_path / "a b.ptk").steps()) == 2


def test_a_block_with_no_steps_is_one_step_and_has_none_of_the_past():
    with pertoken.profile():
        decode(2)
    with pertoken.profile() as recording, Span("op", "alone"):
        pertoken.count("dispatches")
    with pytest.warns(UserWarning, match="marked no steps"):
        [step], [op] = recording.steps(), recording.ops()
    assert (step["phase"], step["dispatches"], op["name"]) == ("other", 1, "alone")


def test_a_block_may_be_longer_than_the_rings():
    span = Span("op", "many")
    with pertoken.profile() as recording:
        for _ in range(200):
            with Step("decode"):
                for _ in range(1000):
                    with span:
                        pass
            time.sleep(0.005)
    report = recording.report()
    assert report["phases"]["decode"]["ops"][0]["count"] == 200_000
    assert not any(report["losses"].values())


def test_the_end_of_a_block_waits_for_device_work_that_is_reported_late(program):
    code = """
        import threading, warnings, pertoken
        warnings.filterwarnings("ignore", ".*no calibration")
        queue = pertoken.Queue("toy device", "compute")
        with pertoken.profile() as recording, pertoken.Step("decode"):
            times = [queue.submitted(), ["kernel"], [1000, 6000]]
            threading.Timer(0.1, queue.report, times, {"ns_per_tick": 1}).start()
        print([(op["name"], op["device"], round(op["run_ns"], -2)) for op in recording.ops()])
    """
    assert program(code) == "[('kernel', 'toy device', 5000)]\n"


def test_pandas_takes_the_records_and_names_stay_text():
    pandas = pytest.importorskip("pandas")
    names = ["=1+1", "17", 'a,"b"\nc', "größe"]
    with pertoken.profile() as recording:
        for name in names:
            decode(2, name)
    steps, ops = pandas.DataFrame(recording.steps()), pandas.DataFrame(recording.ops())
    assert steps.wall_ns.sum() == recording.report()["phases"]["decode"]["wall_ns"]
    assert (steps.op_ns + steps.host_ns).equals(steps.wall_ns)
    assert steps.read_ns.isna().all()
    assert ops.groupby("name").size().to_dict() == dict.fromkeys(names, 2)
    assert ops.groupby("layer").ledger_ns.sum().to_dict() == {2: steps.op_ns.sum()}


def test_a_notebook_gets_the_page_in_a_frame_and_print_gets_the_text():
    with pertoken.profile() as recording:
        decode(2, '"></iframe><b>')
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(recording._repr_html_())
    [(tag, attributes)] = tags
    assert (tag, attributes["srcdoc"]) == ("iframe", recording.html())
    assert recording.html().lower().startswith("<!doctype html>")
    assert "2 steps, 2 tokens" in str(recording)
    assert "layer 2" in recording.text(by="layer", top=1)


def test_what_cannot_be_read_or_written_is_named(tmp_path):
    with pytest.raises(FileNotFoundError):
        Recording(tmp_path / "absent.ptk")
    (tmp_path / "words.ptk").write_text("not a recording")
    with pytest.raises(pertoken.Error, match=r"words\.ptk"):
        Recording(tmp_path / "words.ptk").report()
    with pytest.raises(pertoken.Error, match="No such file"), pertoken.profile(tmp_path / "absent/out.ptk"):
        pytest.fail("the block ran unrecorded")
    assert not pertoken.enabled()


def test_a_child_forked_in_a_block_leaves_its_parents_recording_alone(program, machine):
    code = """
        import os, sys, pertoken
        with pertoken.profile() as recording:
            if (child := os.fork()) == 0:
                print(pertoken.enabled(), flush=True)
                sys.exit()
            os.waitpid(child, 0)
            with pertoken.Step("decode"):
                pass
        print(len(recording.steps()))
    """
    assert program(code) == "False\n1\n"
    assert machine.segments() == []


def test_a_folder_that_cannot_be_shared_is_named(program):
    code = """
        import pertoken
        try:
            with pertoken.profile():
                print("ran")
        except pertoken.Error as error:
            print(error)
    """
    assert "PERTOKEN_DIR" in program(code, PERTOKEN_DIR="/dev/null/absent")
