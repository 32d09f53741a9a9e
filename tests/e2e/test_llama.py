"""The ggml probe on real builds of llama.cpp, llama-cpp-python and whisper.cpp."""

import re
import sys
import time
from itertools import pairwise
from pathlib import Path

import pytest

from devkit.engines import CURRENT, LLAMA_BUILDS, LLAMA_CPP_PYTHON_DRIVER
from support.command import run
from support.devices import op_counts
from support.drafts import drafting
from support.profiling import bind_locally, losses, number_after, profile, report_of, shapes

every_build = pytest.mark.parametrize("build", LLAMA_BUILDS)
SEEDED = ["-p", "Hello", "--ignore-eos", "-s", 1, "--temp", 0.8, "-t", 2]
PROMPT_TOKENS = 7


@every_build
def test_completion_gives_the_same_text_and_one_step_a_token(pertoken, llama, model, build):
    command = [*llama(build).completion, "-m", model("tiny"), *SEEDED, "-n", 16]
    result, report = profile(pertoken, *command, text=False)
    assert result.stdout == run(command, text=False, check=True).stdout
    assert shapes(report) == [("other", 2, 0), ("prefill", PROMPT_TOKENS, 1)] + [("decode", 1, 1)] * 15
    assert not losses(report)
    decode = report["phases"]["decode"]
    assert {"op", "encode", "alloc", "transfer", "sample", "sync", "host"} <= set(decode["ledger_ns"])
    assert decode["counts"]["dispatches"] == sum(op_counts(decode).values())
    assert {"build graph", "allocate graph", "read back"} <= {
        span["name"] for span in report["phases"]["prefill"]["spans"]
    }
    [lane] = report["lanes"]
    assert lane["model"] == "random-tiny"
    assert lane["settings"].items() >= {"threads": "2", "cache_type": "f16", "layers_offloaded": "0"}.items()


def test_the_metrics_of_requests_name_the_reports_lane_and_stay_out_of_the_text(pertoken, llama, model):
    result, report = profile(pertoken, *llama().completion, "-m", model("tiny"), *SEEDED, "-n", 4)
    lanes = {metric["labels"]["lane"] for metric in report["metrics"] if metric["name"].startswith("gen_ai.")}
    assert lanes == {str(lane["id"]) for lane in report["lanes"]}
    assert "gen_ai" not in result.stderr


def test_every_op_of_the_small_model_is_there_with_its_weight_and_size(pertoken, llama, model):
    _, report = profile(pertoken, *llama(9222).completion, "-m", model("small"), *SEEDED, "-n", 9)
    counts = op_counts(report["phases"]["decode"])
    assert sum(counts.values()) == 516 * 8
    assert (counts["MUL_MAT"], counts["RMS_NORM+MUL"]) == (211 * 8, 61 * 8)
    assert report["phases"]["decode"]["counts"]["barriers"] == 757 * 8

    [step] = report_of(pertoken, "run.ptk", "--step", 4)["steps"]
    [up] = [event for event in step["events"] if event.get("weight") == "blk.7.ffn_up.weight"]
    weights = 576 * 1536
    expected = {"name": "MUL_MAT", "tensor": "ffn_up-7", "layer": 7, "type": "q8_0", "shape": [1536, 1, 1, 1]}
    assert up.items() >= (expected | {"bytes": weights // 32 * 34 + (576 + 1536) * 4, "flops": 2 * weights}).items()
    [embedding] = [event for event in step["events"] if event.get("weight") == "token_embd.weight"]
    assert embedding["bytes"] == 576 // 32 * 34 + 4 + 576 * 4

    def groups(by):
        return {
            g["name"]: g["count"] for g in report_of(pertoken, "run.ptk", "--by", by)["phases"]["decode"]["grouped_ops"]
        }

    assert groups("weight")["blk.*.ffn_up.weight"] == 30 * 8
    assert [groups("layer")[f"layer {layer}"] for layer in (1, 28)] == [17 * 8] * 2
    assert report_of(pertoken, "run.ptk", "--range", "3:5")["phases"]["decode"]["steps"] == 3


def test_a_prompt_in_parts_is_all_prefill_and_a_shifted_context_is_still_decode(pertoken, llama, model):
    flags = ["-b", 3, "-c", 256, "-n", 300, "--context-shift"]
    _, report = profile(pertoken, *llama(9222).completion, "-m", model("tiny"), *SEEDED, *flags)
    assert shapes(report)[1:] == [("prefill", 3, 0), ("prefill", 3, 0), ("prefill", 1, 1)] + [("decode", 1, 1)] * 299


def test_waiting_for_the_user_is_idle(pertoken, llama, model):
    flags = ["-m", model("tiny"), *SEEDED, "-n", 24, "--interactive-first", "--simple-io", "--in-prefix", "You:"]
    typist = [sys.executable, Path(__file__).parent / "programs/slow_typist.py", "You:", 0.3, "hi", ""]
    _, report = profile(pertoken, *typist, "--", *llama(9222).completion, *flags)
    steps = report["steps"][1:]
    idle = [after["begin_ns"] - step["begin_ns"] - step["wall_ns"] for step, after in pairwise(steps)]
    after_waits = [shape for shape, idle_ns in zip(shapes(report)[2:], idle, strict=True) if idle_ns >= 0.3e9]
    # First the rest of the prompt. Then, after an empty line, a token from the output that was there already.
    assert [(phase, tokens > 0) for phase, tokens, _ in after_waits] == [("prefill", True), ("decode", False)]
    assert report["lanes"][0]["requests"]["output_tokens"] == sum(step["output_tokens"] for step in steps)


@every_build
def test_llama_bench_has_its_warm_up_apart_and_its_blas_splits_timed(pertoken, llama, model, build):
    _, report = profile(pertoken, llama(build).tool("llama-bench"), "-m", model("tiny"), "-p", 64, "-n", 4, "-r", 2)
    assert shapes(report, 0) == [("other", 64, 0)] + [("prefill", 64, 0)] * 2
    assert shapes(report, 1) == [("other", 1, 0)] + [("decode", 1, 1)] * 8
    # Only conda-forge's builds have BLAS.
    assert ("MUL_MAT (BLAS)" in op_counts(report["lanes"][0]["phases"]["prefill"])) == (build != CURRENT)
    assert not losses(report)


@every_build
@pytest.mark.parametrize("tool", ["llama-speculative", "llama-speculative-simple"])
@pytest.mark.parametrize(("draft_seed", "temperature"), [(1, 0), (2, 0), (2, 0.8)])
def test_a_verify_pass_is_a_decode_that_emits_what_was_accepted(
    pertoken, llama, model, build, tool, draft_seed, temperature
):
    flags = [*SEEDED[:-4], "--temp", temperature, "-n", 20, *drafting(build, model("tiny", "--seed", draft_seed))]
    result, report = profile(pertoken, llama(build).tool(tool), "-m", model("tiny"), *flags)
    assert [lane["role"] for lane in report["lanes"]] == ["main", "draft"]
    phases = report["phases"]
    assert sum(phase["output_tokens"] for phase in phases.values()) == number_after(
        "n_predict", result.stderr[result.stderr.index("n_draft") :]
    )
    assert "mixed" not in phases
    assert phases["prefill"]["input_tokens"] <= PROMPT_TOKENS
    decode = phases["decode"]
    assert decode["input_tokens"] > decode["steps"]
    assert decode["tokens_per_second"] == pytest.approx(
        decode["output_tokens"] / (decode["wall_ns"] + decode["between_ns"] + decode["draft_ns"]) * 1e9
    )


def test_the_guesses_of_lookahead_decoding_are_not_emitted(pertoken, llama, model):
    result, report = profile(pertoken, llama(9222).tool("llama-lookahead"), "-m", model("tiny"), *SEEDED, "-n", 8)
    # Its own figure leaves out the token that the prompt gave.
    predicted = number_after("n_predict", result.stderr[result.stderr.rindex("n_predict") :])
    assert sum(step["output_tokens"] for step in report["steps"]) == predicted + 1


@every_build
def test_a_servers_batches_are_decodes_and_its_waiting_is_idle(pertoken, llama_server, model, build):
    server = llama_server(
        model("tiny"), "-np", 4, "-c", 2048, prefix=[pertoken.path, "run", "-o", "run.ptk", "--"], build=build
    )
    replies = server.complete_together(["one", "two two", "three three three"], 200)
    pauses = []
    # The second of these has all but one token of its prompt cached, which must not pass for a decode.
    for _ in range(2):
        before = time.monotonic_ns()
        time.sleep(0.2)
        pauses.append(time.monotonic_ns() - before)
        replies.append(server.complete("again and again", 5, cache_prompt=True, id_slot=0))
    assert server.stop() == 0
    assert "tokens/s" in server.output

    report = report_of(pertoken, "run.ptk", "--steps")
    steps = [step for step in report["steps"] if step["phase"] != "other"]
    assert sum(step["output_tokens"] for step in steps) == sum(reply["tokens_predicted"] for reply in replies)
    processed = sum(reply["timings"]["prompt_n"] + reply["tokens_predicted"] - 1 for reply in replies)
    assert sum(step["input_tokens"] for step in steps) == processed
    assert all(step["input_tokens"] == step["output_tokens"] for step in steps if step["phase"] == "decode")
    assert shapes(report)[-5:] == [("prefill", 1, 1)] + [("decode", 1, 1)] * 4
    idle = [after["begin_ns"] - step["begin_ns"] - step["wall_ns"] for step, after in pairwise(steps)]
    assert (idle[-10] >= pauses[0], idle[-5] >= pauses[1], idle[-4:]) == (True, True, [0] * 4)


def test_a_server_with_a_draft_model_emits_what_it_reports(pertoken, llama_server, model):
    flags = drafting(9222, model("tiny"))
    server = llama_server(model("tiny"), *flags, prefix=[pertoken.path, "run", "-o", "run.ptk", "--"], build=9222)
    replies = [server.complete(prompt, 30, temperature=0) for prompt in ("one", "two")]
    server.stop()
    report = report_of(pertoken, "run.ptk")
    assert sorted(lane["role"] for lane in report["lanes"]) == ["draft", "main"]
    assert sum(phase["output_tokens"] for phase in report["phases"].values()) == sum(
        r["tokens_predicted"] for r in replies
    )
    assert report["phases"]["prefill"]["steps"] == 2
    (requests,) = [lane["requests"] for lane in report["lanes"] if "requests" in lane]
    assert (requests["count"], requests["output_tokens"]) == (2, 60)
    assert requests["inter_token_causes_ns"]["draft"] > 0


def test_llama_cpp_python_has_tokens_although_ctypes_bypasses_the_preload(pertoken, llama_cpp_python, model):
    command = [llama_cpp_python, LLAMA_CPP_PYTHON_DRIVER, "-m", model("tiny"), *SEEDED, "-n", 8]
    result, report = profile(pertoken, *command)
    assert result.stdout == run(command, check=True).stdout
    assert shapes(report) == [("prefill", PROMPT_TOKENS, 1)] + [("decode", 1, 1)] * 7
    assert report["phases"]["decode"]["ledger_ns"]["sample"] > 0
    assert not losses(report)


def test_a_program_that_fetches_all_logits_has_tokens(pertoken, llama_cpp_python, model):
    _, report = profile(pertoken, llama_cpp_python, Path(__file__).parent / "programs/all_logits.py", model("tiny"))
    assert shapes(report) == [("prefill", PROMPT_TOKENS, 1)] + [("decode", 1, 1)] * 3


def test_whispers_graphs_become_steps_and_the_report_says_so(pertoken, whisper):
    result, report = profile(pertoken, *whisper.transcription)
    assert "each is shown as a step" in " ".join(result.stderr.split())
    other = report["phases"]["other"]
    assert other["steps"] == other["counts"]["evals"] > 2
    assert "MUL_MAT" in op_counts(other)
    assert not losses(report)


def test_every_nth_step_is_timed_and_the_pairs_give_the_overhead(pertoken, llama, model):
    command = [*llama().completion, "-m", model("tiny"), *SEEDED, "-n", 41]
    result, report = profile(pertoken, *command, flags=["--every", 4])
    decode = report["phases"]["decode"]
    assert (decode["steps"], decode["timed_steps"], decode["overhead"]["pairs"]) == (40, 10, 10)
    assert decode["counts"]["dispatches"] == 4 * sum(op_counts(decode).values())
    assert report["phases"]["prefill"]["timed_steps"] == 1
    assert "overhead" in result.stderr


@pytest.fixture
def with_hidden_hooks(pertoken, llama, model, tmp_path):
    def profile_without(*symbols):
        engine = llama(9222)
        library = bind_locally(
            engine.bin_dir.parent / "lib/libggml-cpu.so.0", tmp_path / "libggml-cpu.so.0", set(symbols)
        )
        wrapper = ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{library}" exec "$@"', "sh"]
        return profile(pertoken, *wrapper, *engine.completion, "-m", model("tiny"), *SEEDED, "-n", 5)[1]

    return profile_without


def test_an_unknown_fusion_is_counted_and_marked(with_hidden_hooks):
    report = with_hidden_hooks("ggml_compute_forward_rms_norm_mul_fused")
    # Five fused pairs in each of six graphs.
    assert losses(report) == {"missed_node": 5 * 2 * 6}
    assert op_counts(report["phases"]["decode"])["ADD+(unseen)"] == 4 * 4


def test_hidden_hooks_leave_the_callback_to_time_the_ops(with_hidden_hooks):
    report = with_hidden_hooks(
        "ggml_cpu_extra_compute_forward", "ggml_compute_forward_rms_norm_mul_fused", "ggml_graph_compute"
    )
    assert (losses(report), report["notes"]) == ({}, [])
    assert op_counts(report["phases"]["decode"])["RMS_NORM+MUL"] == 5 * 4


@pytest.mark.extra
@pytest.mark.parametrize("used", [[1], [0, 1]])
def test_with_two_copies_of_ggml_each_call_reaches_its_own(pertoken, llama, used):
    libraries = [llama(build).bin_dir.parent / "lib/libggml-cpu.so" for build in (5649, 9222)]
    script = Path(__file__).parent / "programs/two_ggmls.py"
    result, report = profile(pertoken, sys.executable, script, *libraries, *used)
    assert result.stdout.split() == ["24.0"] * len(used)
    assert list(op_counts(report["phases"]["other"])) == ["MUL_MAT"]
    assert any("two copies" in note for note in report["notes"]) == (len(used) == 2)


@pytest.mark.parametrize("build", [CURRENT, 9222])
def test_an_engine_that_fails_to_start_is_explained(pertoken, llama, build):
    command = [*llama(build).completion, "-m", "missing.gguf"]
    result = pertoken("run", "--", *command)
    assert result.returncode == run(command).returncode != 0
    assert "before it ran a model. Its own messages" in " ".join(result.stderr.split())


@pytest.mark.parametrize("dropped", ["unset LD_PRELOAD", "unset PERTOKEN PERTOKEN_PRIVATE_RUN"])
def test_a_wrapper_that_drops_the_variables_is_named_as_the_cause(pertoken, llama, model, dropped):
    # It waits for its input, so that it is there to be found.
    command = [*llama().completion, "-m", model("tiny"), *SEEDED, "-n", 2, "--interactive-first", "--simple-io"]
    result = pertoken("run", "--", "sh", "-c", f'{dropped}; sleep 3 | "$@"', "sh", *command)
    assert "llama-completion ran without the probe, because the wrapper" in " ".join(result.stderr.split())


def test_the_current_chat_program_and_the_unified_one(pertoken, llama, model):
    flags = ["-m", model("tiny"), *SEEDED, "-n", 8]
    _, report = profile(pertoken, llama().tool("llama"), "completion", "-no-cnv", *flags)
    assert shapes(report)[1:] == [("prefill", PROMPT_TOKENS, 1)] + [("decode", 1, 1)] * 7
    for command in ([llama().tool("llama-cli")], [llama().tool("llama"), "cli"]):
        _, report = profile(pertoken, *command, *flags, "--single-turn", "--chat-template", "chatml")
        [requests] = [lane["requests"] for lane in report["lanes"] if "requests" in lane]
        assert (requests["count"], requests["output_tokens"], report["phases"]["decode"]["steps"]) == (1, 8, 7)


@pytest.mark.parametrize("build", [CURRENT, 9222])
def test_diff_shows_each_setting_that_decides_speed(pertoken, llama, model, build):
    command = [*llama(build).completion, "-m", model("tiny", "--heads", 2, "--kv-heads", 2), "-p", "Hello", "-n", 9]
    sides = {
        "a.ptk": ["--", *command, "-t", 2, "-fa", "off"],
        "b.ptk": ["--", "taskset", "-c", 0, *command, "-t", 1, "-tb", 3, "-fa", "on", "-b", 64, "-ub", 32, "-np", 2],
    }
    sides["b.ptk"] += ["-ctk", "q8_0", "-ctv", "q4_0"]
    for name, words in sides.items():
        pertoken("run", "-o", name, *words, check=True)
    settings = report_of(pertoken, "b.ptk")["lanes"][0]["settings"]
    changed = {"threads": "1", "batch_threads": "3", "flash_attention": "on", "batch": "64", "micro_batch": "32"}
    changed |= {"slots": "2", "cache_type": "q8_0", "cache_type_v": "q4_0", "usable_cpus": "1"}
    assert settings.items() >= changed.items()
    own = re.search(r"CPU : (.*)", run([*command, "-v"]).stderr)[1]
    assert ("avx2" in settings["vector_instructions"].split("+")) == ("AVX2 = 1" in own)
    shown = pertoken("diff", "a.ptk", "b.ptk").stdout
    assert [name for name in changed if name not in shown] == []
