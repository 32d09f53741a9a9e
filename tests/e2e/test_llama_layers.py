"""When the engine renames a call, or its build hides the calls within a library, the report keeps its tokens."""

import pytest

from devkit.llama_source import SYMBOLIC
from support.command import run
from support.devices import op_counts
from support.drafts import drafting
from support.profiling import losses, profile, report_of, shapes, without_hooks

FLAGS = ["-p", "Hello", "--ignore-eos", "-s", 1, "--temp", 0.8, "-t", 2, "-n", 16]
EXPECTED = [("other", 2, 0), ("prefill", 7, 1)] + [("decode", 1, 1)] * 15
WHOLE_API = r"llama_.*|_ZN.*"
RENAMED = {
    "the decode": "llama_process",
    "the batch's adders": "llama_batch_ext_add.*",
    "the batch's setters": "llama_batch_ext_set.*",
    "the whole API": WHOLE_API,
    "the API and the scheduler": WHOLE_API + "|ggml_backend_sched.*",
    "the hook on nodes": "ggml_cpu_extra_compute_forward",
}


@pytest.mark.parametrize("renamed", RENAMED)
def test_a_rename_in_the_current_build_costs_no_token(pertoken, build_dir, llama, model, tmp_path, renamed):
    command = [*llama().completion, "-m", model("tiny"), *FLAGS]
    result, report = profile(pertoken, *without_hooks(build_dir, tmp_path, RENAMED[renamed]), *command, text=False)
    assert result.stdout == run(command, text=False, check=True).stdout
    assert shapes(report) == EXPECTED
    assert [step["context_tokens"] for step in report["steps"][1:]] == [*range(7, 23)]
    [lane] = report["lanes"]
    assert (lane["model"], lane["requests"]["count"], lane["requests"]["output_tokens"]) == ("random-tiny", 1, 16)
    assert op_counts(report["phases"]["decode"])["RMS_NORM+MUL"] == 5 * 15
    assert not losses(report)
    from_graphs = renamed not in {"the batch's setters", "the hook on nodes"}
    assert ["A newer pertoken may know this version" in note for note in report["notes"]] == [True] * from_graphs


@pytest.mark.parametrize("drafts", [False, True], ids=["alone", "drafted"])
def test_the_current_servers_graphs_give_its_requests(pertoken, build_dir, llama_server, model, tmp_path, drafts):
    prefix = [pertoken.path, "run", "-o", "run.ptk", "--", *without_hooks(build_dir, tmp_path, WHOLE_API)]
    flags = drafting("current", model("tiny")) if drafts else []
    server = llama_server(model("tiny"), "-np", 3, "-c", 2048, "-ub", 16, *flags, prefix=prefix)
    prompts = ["one", "two two two", "three " * 9]
    if drafts:
        replies = [server.complete(prompt, 40, temperature=0) for prompt in prompts]
    else:
        replies = server.complete_together(prompts, 40)
    server.stop()
    requests = report_of(pertoken, "run.ptk")["lanes"][0]["requests"]
    assert requests["count"] == 3
    # What a request's last check of a draft accepted is not seen.
    assert 0 <= sum(reply["tokens_predicted"] for reply in replies) - requests["output_tokens"] <= 3 * 3 * drafts


@pytest.mark.parametrize("preset", [("tiny",), ("moe",), ("small", "--layers", 2, "--vocab", 4096)], ids=str)
def test_a_build_with_direct_inner_calls_has_the_same_steps_and_ops(pertoken, llama, model, preset):
    flags = ["-m", model(*preset), *FLAGS]
    _, plain = profile(pertoken, *llama().completion, *flags)
    result, direct = profile(pertoken, *llama(SYMBOLIC).completion, *flags, text=False)
    assert result.stdout == run([*llama().completion, *flags], text=False, check=True).stdout
    assert shapes(direct) == shapes(plain)
    assert (losses(direct), direct["notes"]) == ({}, [])
    assert direct["lanes"][0]["settings"] == plain["lanes"][0]["settings"]
    for name in ("prefill", "decode"):
        sizes = [
            {op["name"]: (op["count"], op["bytes"]) for op in each["phases"][name]["ops"]} for each in (plain, direct)
        ]
        assert sizes[0] == sizes[1]
        assert direct["phases"][name]["ledger_ns"]["sample"] > 0


def test_a_build_that_shows_no_node_at_all_says_so(pertoken, build_dir, llama, model, tmp_path):
    prefix = without_hooks(build_dir, tmp_path, "ggml_backend_reg_get_proc_address")
    _, report = profile(pertoken, *prefix, *llama(SYMBOLIC).completion, "-m", model("tiny"), *FLAGS)
    assert shapes(report) == EXPECTED
    assert "-Bsymbolic" in report["notes"][0]
    assert op_counts(report["phases"]["decode"]) == {"(whole graph)": 15}
