"""The pages of report --html and diff --html, in a real browser. The JSON report is the oracle for their numbers."""

import json
import re
import shlex

import pytest

from devkit.browser import Browser
from support.command import run
from support.traces import span, write_trace

UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
# xterm's colours 32 and 214, which the terminal gives these lines.
OP, ENCODE = (0, 135, 215), (255, 175, 0)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


@pytest.fixture
def browser(chromium):
    """Whatever a test does with a page, the page throws nothing and asks for nothing but itself."""
    yield chromium
    assert chromium.errors == []
    assert len([address for address in chromium.requests if not address.startswith("data:")]) == 1


@pytest.fixture
def record(build_dir, tmp_path):
    def make(steps=200, ops=8, name="MUL_MAT", file="run.ptk"):
        run([build_dir / "tests/made_up_run", tmp_path / file, steps, ops, name], check=True)
        return file

    return make


@pytest.fixture
def show(pertoken, browser, tmp_path):
    """Runs a verb, opens its page, and returns its JSON."""

    def open_page(*arguments, **options):
        done = pertoken(*arguments, "--html", "page.html", "--json", check=True)
        browser.open(tmp_path / "page.html", **options)
        return json.loads(done.stdout)

    return open_page


def nanoseconds(text):
    number, unit = re.search(r"(-?[\d.]+) (ns|µs|ms|s)\b", text).groups()
    return pytest.approx(float(number) * UNITS[unit], rel=0.006)


def pixels_of(browser, selector, colour):
    return browser.evaluate(f"""(() => {{
        const canvas = document.querySelector({json.dumps(selector)});
        const {{data}} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        let count = 0;
        for (let i = 0; i < data.length; i += 4) count += {list(colour)}.every((part, k) => data[i + k] === part);
        return count;
    }})()""")


def chosen_step(browser):
    return int(re.search(r"\d+", browser.texts("#step h3")[0]).group())


def test_the_verdict_and_findings_come_first_and_every_section_is_drawn(show, record, browser):
    decode = show("report", record())["phases"]["decode"]
    sections = browser.evaluate("[...document.querySelectorAll('section')].map((each) => each.id)")
    assert sections == ["verdict", "steps", "step", "ops", "layers", "latency", "reads", "experts", "run"]
    assert browser.texts(".verdict")[0].startswith(f"bound by {decode['verdict']['bound']}")
    assert len(browser.texts(".findings li")) == len(decode["verdict"]["findings"]) > 0
    assert "Lost: text_cut 2" in browser.texts(".notice")
    shown = {text.split()[0]: nanoseconds(text) for text in browser.texts(".legend li")}
    assert shown == {line: ns / decode["timed_steps"] for line, ns in decode["ledger_ns"].items()}
    blank = """[...document.querySelectorAll("canvas")].filter((canvas) =>
        !canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)).length"""
    assert browser.evaluate(blank) == 0


def test_it_opens_on_the_stall_beside_the_typical_step_and_names_the_op(show, record, browser):
    decode = show("report", record())["phases"]["decode"]
    assert chosen_step(browser) == 77
    assert nanoseconds(browser.texts("#step .panel .hint")[1]) == decode["step_ns"]["p50"]
    name, *_, difference = browser.texts("#step .beside > :last-child tbody tr:first-child td")
    assert (name, nanoseconds(difference)) == ("ADD, layer 3", 50e6)
    browser.focus("#step canvas")
    rows = []
    for _ in range(3):
        browser.press("ArrowDown")
        rows += browser.texts(".tip div:first-of-type > :first-child")
    assert rows == ["encode", "op", "read"]


def test_keys_walk_the_steps_and_each_shows_its_own_ledger(show, record, browser):
    steps = show("report", record(), "--steps")["steps"]
    browser.focus("#steps canvas")
    for key, index in [("End", 199), ("ArrowLeft", 198), ("Home", 2), ("ArrowLeft", 2), ("ArrowRight", 3)]:
        browser.press(key)
        assert chosen_step(browser) == index
        shown = {text.split()[0]: nanoseconds(text) for text in browser.texts(".tip div:has(.swatch)")}
        assert shown == steps[index]["ledger_ns"]
    browser.press("ArrowRight", "ArrowRight")
    assert "not timed" in browser.texts("#step .panel .hint")[0]


def test_a_click_opens_a_step_and_dragging_zooms(show, record, browser):
    show("report", record())
    browser.click("#steps canvas", 0.995)
    assert chosen_step(browser) >= 197
    browser.click("#steps canvas", 0.06, drag_to=0.15)
    browser.click("#steps canvas", 0.995)
    assert 18 <= chosen_step(browser) <= 26
    browser.press("0")
    browser.click("#steps canvas", 0.995)
    assert chosen_step(browser) >= 197


def test_the_op_table_sorts_and_searches_by_keyboard(show, record, browser):
    ops = show("report", record())["phases"]["decode"]["ops"]
    names = "#ops tbody td:first-child"
    assert browser.texts(names) == [op["name"] for op in ops] == ["MUL_MAT", "ADD"]
    browser.focus("#ops input")
    browser.press("Tab", "Enter")
    assert browser.texts(names) == ["ADD", "MUL_MAT"]
    browser.focus("#ops input")
    browser.press("m", "u")
    assert browser.texts(names) == ["MUL_MAT"]


def test_the_maps_hold_the_reports_numbers(show, record, browser):
    decode = show("report", record(), "--by", "layer")["phases"]["decode"]
    browser.focus("#layers canvas")
    cells = []
    for key in ("ArrowRight", "ArrowDown"):
        browser.press(key)
        cells.append(nanoseconds(browser.texts(".tip div")[1]).expected)
    layer = next(group for group in decode["grouped_ops"] if group["name"] == "layer 0")
    assert sum(cells) == pytest.approx(layer["total_ns"] / decode["timed_steps"], rel=0.006)
    # Steps 4, 8 and so on to 196 each read 1 MiB and use one expert in layer 0.
    browser.focus("#reads canvas")
    browser.press("ArrowRight")
    assert {"reads 49", "bytes 51.4 MB"} <= set(browser.texts(".tip div"))
    browser.focus("#experts canvas")
    tokens = 0
    for _ in range(8):
        browser.press("ArrowRight")
        tokens += int(browser.texts(".tip div")[1].split()[2])
    assert tokens == 49


def test_phases_and_lanes_can_be_chosen(show, record, browser):
    show("report", record())
    browser.click("nav .chooser :last-child")
    assert chosen_step(browser) == 0
    browser.focus("nav select")
    browser.on("nav select", "selectedIndex = 1")
    browser.on("nav select", "dispatchEvent(new Event('change'))")
    assert (browser.texts("h1"), chosen_step(browser)) == (["small"], 1)


@pytest.mark.parametrize("dark", [False, True])
def test_it_follows_the_systems_theme_and_a_line_keeps_its_colour(show, record, browser, dark):
    show("report", record(), dark=dark)
    for expected in (dark, not dark):
        background = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (int(re.search(r"\d+", background).group()) < 128) == expected
        assert browser.on(".legend .swatch", "style.background") == f"rgb{OP}"
        assert pixels_of(browser, "#steps canvas", OP) > pixels_of(browser, "#steps canvas", ENCODE) > 1000
        browser.click("nav > button")
    browser.click(".toggles button")
    assert pixels_of(browser, "#steps canvas", OP) == 0


def test_it_fits_a_phone(show, record, browser):
    show("report", record(name="long_name_" * 30), width=390)
    assert browser.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("verb", ["report", "diff"])
def test_names_are_data_and_never_markup(show, record, browser, verb):
    name = '</script><!--<script>é"\\<img src=x onerror=alert(1)>&amp;'
    files = [record(name=name + "\n\x1b[0m", file="<img src=y>.ptk"), record(name="__proto__")]
    show(verb, *files[: 2 if verb == "diff" else 1])
    assert browser.texts("h1")[0].startswith(name + "\\n\\x1b[0m")
    assert any(text.startswith(name + "\\n\\x1b[0m") for text in browser.texts("#ops td"))
    assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 2]


def test_100000_steps_stay_under_5_mb_keep_their_stalls_and_say_what_they_left_out(
    show, record, browser, pertoken, tmp_path
):
    show("report", record(100_000))
    assert (tmp_path / "page.html").stat().st_size < 5_000_000
    assert re.search(r"keeps the timelines of [\d,]+ of 99,998 steps", browser.texts("#steps .side .hint")[0])
    assert (chosen_step(browser) % 1000, len(browser.texts("#step canvas"))) == (77, 2)
    browser.focus("#steps canvas")
    browser.press("End")
    assert "pertoken report run.ptk --step 99999" in browser.texts("#step .absent")[0]
    browser.click("#step .absent button")
    assert browser.texts("#step .absent") == []
    pertoken("diff", "run.ptk", "run.ptk", "--html", "diff.html", check=True)
    assert (tmp_path / "diff.html").stat().st_size < 5_000_000


def test_the_command_for_a_step_with_no_timeline_prints_that_step(pertoken, show, browser, tmp_path):
    events = []
    for step in range(3000):
        events += [
            span("", "token[0]", 100 * step, 100 * step + 90),
            span("", f"op{step}", 100 * step, 100 * step + 50),
        ]
    show("report", write_trace(tmp_path / "my trace.json", events).name, "--step-on", "token[0]")
    browser.focus("#steps canvas")
    browser.press("End")
    [command] = browser.texts("#step .absent code")
    assert command == "pertoken report 'my trace.json' --step-on 'token[0]' --step 2999"
    assert "op2999" in pertoken(*shlex.split(command)[1:], check=True).stdout


def test_one_huge_step_keeps_its_longest_events(show, record, browser, tmp_path):
    show("report", record(1, 300_000))
    assert (tmp_path / "page.html").stat().st_size < 1_000_000
    assert "280,009 shortest events are left out" in browser.texts("#step .panel .hint")[0]


def test_a_run_with_no_steps_says_so(show, record, browser):
    show("report", record(0))
    assert browser.texts(".verdict") == ["No steps were recorded"]


def test_a_trace_with_no_ops_or_marks_has_a_page(show, browser, tmp_path):
    show("report", write_trace(tmp_path / "trace.json", [span("app", "load", 0, 900), span("app", "part", 10, 20)]))
    assert len(browser.texts("#step canvas")) == 1


def test_a_diff_shows_its_outcome_and_both_runs(show, record, browser):
    diff = show("diff", record(), record(ops=2, name="FUSED", file="b.ptk"), "--max-regression", "900%")
    assert browser.texts("#changes .settings td")[:3] == ["model", "MUL_MAT", "FUSED"]
    assert "Passed" in browser.texts("#changes .notice")[0]
    assert browser.texts("#ops tbody td:first-child") == [
        f"{op['name']} on {op['device']}" for op in diff["phases"]["decode"]["ops"]
    ]
    for section in ("verdict", "steps", "layers", "latency", "reads", "experts"):
        assert browser.texts(f"#{section} .label") == ["Before", "After"]
    assert [title.rpartition(" ")[0] for title in browser.texts("#step h3")] == ["After, step", "Typical: before, step"]


def test_a_run_of_llama_cpp_has_a_column_for_each_layer(show, pertoken, llama, model, browser):
    command = [*llama().completion, "-m", model("tiny"), "-t", 1, "-p", "a b", "-n", 16, "--ignore-eos"]
    pertoken("run", "-o", "run.ptk", "--", *command, check=True)
    show("report", "run.ptk")
    browser.focus("#layers canvas")
    browser.press(*["ArrowRight"] * 5)
    assert browser.texts(".tip div")[0] == "layer 1"
    assert "time to first token" in browser.texts("#latency td")


def test_a_span_is_not_blamed_for_the_op_inside_it(show, browser, tmp_path):
    events = []
    for step, op_us in enumerate([100, 100, 900, 100]):
        begin = step * 1000
        events += [
            span("user_annotation", f"ProfilerStep#{step}", begin, begin + op_us + 50),
            span("cpu_op", "outer", begin + 10, begin + op_us + 30),
            span("cpu_op", "inner", begin + 20, begin + op_us + 20),
        ]
    show("report", write_trace(tmp_path / "trace.json", events))
    assert browser.texts("#step .beside > :last-child tbody td") == ["inner", "900 µs", "100 µs", "+800 µs"]


def test_a_recording_from_a_pipe_gives_the_same_page(pertoken, record, tmp_path):
    recording = (tmp_path / record(3000)).read_bytes()
    piped = pertoken("report", "/dev/stdin", "--html", "-", input=recording, text=False, check=True).stdout
    assert piped.decode().replace("stdin", "run.ptk") == pertoken("report", "run.ptk", "--html", "-").stdout


def test_no_page_is_written_over_an_input_or_for_an_unreadable_one(pertoken, record, tmp_path):
    (tmp_path / "page.html").write_text("earlier")
    recording = (tmp_path / record(file="run")).read_bytes()
    for arguments, cause in [
        (["report", "run", "--html", "./run"], "is the input"),
        (["diff", "absent", "run", "--html", "run"], "is the input"),
        (["diff", "--html", "a.ptk", "run", "--vs", "run"], "takes the page to write"),
        (["report", "absent", "--html", "page.html"], "absent"),
        (["report", "run", "--html", "absent/page.html"], "absent/page.html"),
    ]:
        done = pertoken(*arguments)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert ((tmp_path / "run").read_bytes(), (tmp_path / "page.html").read_text()) == (recording, "earlier")


def test_any_part_of_a_request_opens_the_steps_behind_it(show, browser, build_dir, tmp_path):
    run([build_dir / "tests/made_up_server", tmp_path / "run.ptk", 6], check=True)
    report = show("report", "run.ptk", "--requests", "--steps")
    assert browser.texts("#verdict")[0].count("requests queue for slots") == 1
    prefill, decode = (138, 99, 210), (58, 154, 110)
    assert min(pixels_of(browser, "#requests canvas", colour) for colour in (prefill, decode)) > 500

    browser.focus("#requests canvas")
    browser.press(*["ArrowRight"] * 6)
    assert "Request 5" in browser.texts(".tip")[0]
    assert nanoseconds(browser.texts(".tip div")[0]) == report["requests"][5]["queue_ns"]
    browser.press("Enter")
    first = report["requests"][5]["steps"][0]
    assert chosen_step(browser) == first
    assert browser.texts("header [aria-label=Phase] [aria-pressed=true]") == [report["steps"][first]["phase"]]

    browser.click("#requests canvas", across=0.2)
    assert chosen_step(browser) < first
