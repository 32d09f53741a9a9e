"""pertoken diff, on runs of llama.cpp and on traces whose times are made up."""

import re

import pytest
from markdown_it import MarkdownIt

from support.schema import parsed
from support.traces import span, write_trace


def trace(path, step_us, start_us=0, kernel="gemm"):
    """Eight steps of torch.profiler, each with a kernel that takes all but 100 µs of it."""
    events = []
    for step in range(8):
        begin = 1_700_000_000_000_000 + start_us + step * step_us
        events += [
            span("user_annotation", f"ProfilerStep#{step}", begin, begin + step_us),
            span("cuda_runtime", "cudaLaunchKernel", begin, begin + 50, correlation=step + 1),
            span("kernel", kernel, begin + 50, begin + step_us - 50, 0, 7, correlation=step + 1, device=0, stream=7),
        ]
    return write_trace(path, events).name


@pytest.fixture
def slower(tmp_path):
    return trace(tmp_path / "a.json", 1000), trace(tmp_path / "b.json", 1200, 10**6)


def test_two_traces_need_no_vs_and_fail_nothing_unless_asked(pertoken, slower):
    text = pertoken("diff", *slower, check=True).stdout
    assert "20.0% slower per step" in text
    assert re.search(r"gemm +900 µs +1.10 ms +\+22.2%", text)
    assert "Too few runs" in text


def test_json_has_each_line_and_op(pertoken, slower):
    phase = parsed("diff", pertoken("diff", *slower, "--json", check=True).stdout)["phases"]["other"]
    assert phase["time_ns"]["share"] == pytest.approx(0.2)
    assert sum(line["difference"] for line in phase["ledger_ns"].values()) == 200_000
    assert [(op["name"], op["difference"]) for op in phase["ops"]] == [("gemm", 200_000)]


@pytest.mark.parametrize("form", [[], ["--json"], ["--markdown"]])
def test_the_gate_sets_the_exit_code_in_every_form(pertoken, slower, form):
    assert pertoken("diff", "--max-regression", "5%", *slower, *form).returncode == 1
    assert pertoken("diff", *slower, "--max-regression", "25%", *form).returncode == 0
    assert pertoken("diff", *reversed(slower), "--max-regression=5%", *form).returncode == 0


def test_five_alternating_runs_a_side_are_paired_without_a_warning(pertoken, tmp_path):
    speeds = [1000, 3000, 2000, 5000, 1500]
    before = [trace(tmp_path / f"a{i}.json", us, 2 * i * 10**6) for i, us in enumerate(speeds)]
    after = [trace(tmp_path / f"b{i}.json", us * 11 // 10, (2 * i + 1) * 10**6) for i, us in enumerate(speeds)]
    done = pertoken("diff", *before, "--vs", *reversed(after), "--max-regression", "5%", "--json")
    diff = parsed("diff", done.stdout)
    assert (done.returncode, diff["warnings"], diff["gates"][0]["pairs_over"]) == (1, [], 5)
    assert [run["file"] for run in diff["after"]] == after


def test_a_gate_that_noisy_runs_cannot_decide_says_what_it_could_have_missed(pertoken, tmp_path):
    before = [trace(tmp_path / f"a{i}.json", 1000, 2 * i * 10**6) for i in range(5)]
    after = [trace(tmp_path / f"b{i}.json", 900 + 100 * i, (2 * i + 1) * 10**6) for i in range(5)]
    text = pertoken("diff", *before, "--vs", *after, "--max-regression", "5%", "--markdown", check=True).stdout
    # A mean difference of 100 µs, a standard error of 70.7, and t = 2.776.
    assert "**Undecided:**" in text
    assert "3 of 5 pairs, where it takes 4 to fail; these runs cannot rule out +29.6%" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.json"], "--vs"),
        (["a.json", "b.json", "a.json"], "--vs"),
        (["a.json", "--vs"], "--vs"),
        ([], "--run"),
        (["a.json", "b.json", "--budget", "1m"], "is for --run"),
        (["--run", "true"], "one command each"),
        (["--run", "echo no such model >&2; exit 7", "--vs", "true"], "exit code 7, saying: no such model"),
        (["--run", "true", "--vs", "true"], "recorded no steps"),
        (["a.json", "absent.ptk"], "absent.ptk"),
        (["a.json", "b.json", "--max-regression", "5"], "such as 5%"),
        (["a.json", "b.json", "--max-regression", "dispatchs=0%"], "dispatches"),
        (["a.json", "b.json", "--json", "--markdown"], "excludes"),
        (["a.json", "b.json", "--range", "50:"], "no step 50"),
    ],
)
def test_wrong_usage_exits_with_2_and_names_the_cause(pertoken, slower, arguments, cause):
    done = pertoken("diff", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_names_stay_text_in_every_form(pertoken, tmp_path):
    name = '<b>é|``"\\ *x* [a](b) @team\n\x1b[31m'
    file = trace(tmp_path / "<i>*a*|[b](c).json", 1000, kernel=name)
    files = [file, file, "--vs", trace(tmp_path / "b.json", 1200, 10**6, name)]
    assert "\x1b" not in pertoken("diff", *files, check=True).stdout
    assert parsed("diff", pertoken("diff", *files, "--json").stdout)["phases"]["other"]["ops"][0]["name"] == name

    html = MarkdownIt("commonmark").enable("table").render(pertoken("diff", *files, "--markdown").stdout)
    assert "<td><code>&lt;b&gt;é|``&quot;\\ *x* [a](b) @team\\n\\x1b[31m</code></td>" in html
    assert "&lt;i&gt;*a*|[b](c).json (2) start at the same instant" in html
    assert not re.search("<[abi][ >]", html)


def test_a_model_with_more_layers_fails_a_gate_on_counts_and_the_same_one_passes(pertoken, llama, model):
    for name, layers, threads in [("a", 2, 1), ("same", 2, 2), ("deeper", 3, 1)]:
        command = [*llama().completion, "-m", model("tiny", "--layers", layers), "-t", threads, "-p", "a b", "-n", 16]
        pertoken("run", "-o", f"{name}.ptk", "--", *command, "--ignore-eos", check=True)
    gates = ["--max-regression", "dispatches=0%", "--max-regression", "prefill.dispatches=0%"]

    text = pertoken("diff", "a.ptk", "same.ptk", *gates, check=True).stdout
    assert text.index("threads: 1 → 2") < text.index("decode")
    done = pertoken("diff", "a.ptk", "deeper.ptk", *gates, "--json", "--by", "layer")
    diff = parsed("diff", done.stdout)
    assert (done.returncode, [gate["failed"] for gate in diff["gates"]]) == (1, [True] * 3)
    assert next(op for op in diff["phases"]["decode"]["ops"] if op["name"] == "layer 2")["before"] == 0
