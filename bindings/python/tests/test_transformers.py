"""instrument(), on distilgpt2 and on tiny models of other kinds with random weights."""

import copy
import functools
import gc
import pickle
import re
import sys
import threading
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import pertoken
from devkit import python
from devkit.paths import ROOT
from devkit.shell import Unavailable, excuse

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

PROMPT = torch.tensor([[5, 6, 7, 8, 5, 6]])


@pytest.fixture(scope="module")
def folder():
    try:
        return python.model()
    except Unavailable as reason:
        pytest.skip(excuse(reason))


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


def tiny(kind="Llama", seed=0, **changes):
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    tokens = {"vocab_size": 50, "eos_token_id": None, "pad_token_id": 0}
    torch.manual_seed(seed)
    config = getattr(transformers, f"{kind}Config")(**sizes | tokens | changes)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def record(model, *inputs, **options):
    """What is generated, and its recording. pertoken must change nothing and lose nothing."""
    torch.manual_seed(1)
    expected = model.generate(*inputs, **options)
    assert pertoken.instrument(model) is model
    torch.manual_seed(1)
    with pertoken.profile() as recording:
        output = model.generate(*inputs, **options)
    assert torch.equal(output, expected)
    assert not any(recording.report()["losses"].values())
    return output, recording


def steps(recording, **wanted) -> list[tuple[str, int, int]]:
    chosen = [step for step in recording.steps() if wanted.items() <= step.items()]
    return [(step["phase"], step["input_tokens"], step["output_tokens"]) for step in chosen]


def total(recording, count: str) -> int:
    return sum(step[count] or 0 for step in recording.steps())


@pytest.mark.parametrize("sampling", [False, True])
def test_distilgpt2_gives_the_same_text_with_a_step_for_each_token_and_times_by_layer(folder, sampling):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    inputs = transformers.AutoTokenizer.from_pretrained(folder)("The capital of France is", return_tensors="pt")
    output, recording = record(model, **inputs, max_new_tokens=8, do_sample=sampling, pad_token_id=50256)
    assert output.shape == (1, 5 + 8)
    assert steps(recording) == [("prefill", 5, 1)] + [("decode", 1, 1)] * 7

    report = recording.report()
    [lane] = [lane for lane in report["lanes"] if lane["phases"]]
    assert (lane["model"], lane["settings"]["device"]) == ("distilgpt2", "cpu")
    assert (lane["requests"]["finished"], lane["requests"]["output_tokens"]) == (1, 8)
    decode = report["phases"]["decode"]
    assert sum(decode["ledger_ns"].values()) == decode["wall_ns"]
    assert [(span["line"], span["count"]) for span in decode["spans"]] == [("sample", 7)]
    assert report["unattributed"]["ops"] == 0
    runs = Counter((op["name"], op["layer"]) for op in recording.ops())
    assert runs["lm_head", None] == runs["GPT2LMHeadModel", None] == 8
    for name in ("transformer.h.*", "transformer.h.*.attn.c_attn", "transformer.h.*.mlp.act"):
        assert {layer: count for (each, layer), count in runs.items() if each == name} == dict.fromkeys(range(6), 8)


def test_the_examples_in_the_manual_run(folder, capsys):
    pytest.importorskip("pandas")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/bindings.md").read_text(), re.DOTALL)
    names = {}
    exec("".join(blocks).replace(python.MODEL, str(folder)), names)
    assert re.search(r"31 steps, 31 tokens.*layer \d.*attn\.c_attn", capsys.readouterr().out, re.DOTALL)
    assert names["fusions"].value == 8


def test_it_may_be_imported_after_torch_as_well_as_before(program, folder):
    assert list(sys.modules).index("pertoken._native") < list(sys.modules).index("torch._C")
    code = """
        import sys, torch, pertoken, transformers
        transformers.logging.disable_progress_bar()
        model = pertoken.instrument(transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1]))
        with pertoken.profile() as recording:
            model.generate(torch.tensor([[464]]), attention_mask=torch.tensor([[1]]), max_new_tokens=3, pad_token_id=0)
        print([step["phase"] for step in recording.steps()])
    """
    assert program(code, folder) == "['prefill', 'decode', 'decode']\n"


def test_reads_are_counted_as_torch_itself_sees_them():
    class Seen(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen[function.__name__] += 1
            return function(*args, **(kwargs or {}))

    def reading(input_ids, scores):
        peak = scores.argmax()
        assert peak.item() == int(peak) == float(peak) == range(50)[peak] == peak.cpu().tolist() == peak.numpy()
        return scores

    seen, model = Counter(), tiny()
    totals = []
    for tokens in (2, 7):
        seen.clear()
        with Seen():
            model.generate(PROMPT, max_new_tokens=tokens, logits_processor=[reading])
        totals.append(sum(seen[name] for name in ("item", "__bool__", "__int__", "__float__", "__index__")))
    _, recording = record(model, PROMPT, max_new_tokens=6, logits_processor=[reading])
    counts = recording.report()["phases"]["decode"]["counts"]
    assert counts["item_reads"] == totals[1] - totals[0] >= 5 * 5
    assert counts["blob_reads"] == 5 * 2
    assert "sync_waits" not in counts


def test_on_a_stand_in_for_a_gpu_no_host_time_is_an_op_and_reads_are_waits(monkeypatch):
    monkeypatch.setattr("pertoken._engines.torch_modules.device_of", lambda tensor: "cuda:0")
    _, recording = record(tiny(), PROMPT, max_new_tokens=4)
    report = recording.report()
    decode = report["phases"]["decode"]
    assert (recording.ops(), decode["ops"], report["devices"], decode["verdict"]["bound"]) == ([], [], [], None)
    assert "op" in decode["unmeasured"]
    assert {span["name"]: span["line"] for span in decode["spans"]}["model.layers.*.mlp"] == "encode"
    assert decode["counts"]["sync_waits"] == decode["counts"]["item_reads"] >= 3
    assert any("cuda:0, where nothing timed its ops" in note for note in report["notes"])


def test_one_weight_off_the_cpu_is_enough_to_time_no_ops():
    model = tiny()
    model.lm_head.spare = torch.nn.Parameter(torch.empty(1, device="meta"))
    assert record(model, PROMPT, max_new_tokens=2)[1].ops() == []


def test_a_module_that_refers_to_its_owner_changes_no_ops():
    model = tiny()
    ops = lambda: Counter((op["name"], op["layer"]) for op in record(model, PROMPT, max_new_tokens=2)[1].ops())  # noqa: E731
    expected = ops()
    model.lm_head.owner = model
    model.model.layers[0].mlp.owner = model.model
    assert ops() == expected
    assert expected["model.layers.*.mlp", 0] == 2


def test_a_sequence_that_has_finished_emits_no_more_tokens():
    model, batch = tiny(), torch.tensor([[5, 6, 7], [9, 3, 1]])

    def second_token_ends_the_first(input_ids, scores):
        scores[:, 2] = -1000
        scores[0, 2] = 1000 if input_ids.shape[1] == 4 else -1000
        return scores

    _, recording = record(
        model, batch, max_new_tokens=5, eos_token_id=2, logits_processor=[second_token_ends_the_first]
    )
    assert steps(recording) == [("prefill", 6, 2), ("decode", 2, 2)] + [("decode", 2, 1)] * 3


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"num_beams": 3}, [("prefill", 18, 1), ("decode", 3, 1), ("decode", 3, 1)]),
        ({"num_return_sequences": 2, "do_sample": True}, [("prefill", 12, 2), ("decode", 2, 2), ("decode", 2, 2)]),
        ({"use_cache": False}, [("prefill", 6, 1), ("decode", 7, 1), ("decode", 8, 1)]),
        ({"prefill_chunk_size": 4}, [("prefill", 4, 0), ("prefill", 2, 1), ("decode", 1, 1), ("decode", 1, 1)]),
        ({"guidance_scale": 2.0}, [("prefill", 6, 1), ("decode", 1, 1), ("decode", 1, 1)]),
        ({"cache_implementation": "static"}, [("prefill", 6, 1), ("decode", 1, 1), ("decode", 1, 1)]),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_each_way_of_decoding_has_its_tokens(options, expected):
    assert steps(record(tiny(), PROMPT, max_new_tokens=3, **options)[1]) == expected


def test_a_prompt_may_be_embeddings():
    _, recording = record(tiny(), inputs_embeds=torch.ones(1, 4, 16), max_new_tokens=2)
    assert steps(recording) == [("prefill", 4, 1), ("decode", 1, 1)]


@pytest.mark.parametrize("seed", [0, 1], ids=["agrees", "differs"])
def test_an_assistant_is_a_draft_lane_whose_steps_lie_between_the_main_ones(seed):
    assistant = tiny(seed=seed)
    assistant.name_or_path = "/private/path/assistant"
    assistant.generation_config.update(num_assistant_tokens=3, assistant_confidence_threshold=0)
    output, recording = record(tiny(), PROMPT, max_new_tokens=9, assistant_model=assistant)
    main = steps(recording, model="LlamaForCausalLM")
    assert sum(emitted for _, _, emitted in main) == output.shape[1] - 6 == 9
    if seed == 0:
        assert main == [("prefill", 6 + 3, 4), ("decode", 4, 4), ("decode", 1, 1)]
    roles = {lane["model"]: lane["role"] for lane in recording.report()["lanes"] if lane["phases"]}
    assert roles == {"LlamaForCausalLM": "main", "assistant": "draft"}
    assert len(steps(recording, model="assistant", phase="prefill")) == 1
    windows = sorted((step["begin_ns"], step["begin_ns"] + step["wall_ns"]) for step in recording.steps())
    assert all(windows[i][1] <= windows[i + 1][0] for i in range(len(windows) - 1))


def test_an_encoder_is_a_prefill_step_of_its_own():
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 2, "num_heads": 2, "vocab_size": 50}
    config = transformers.T5Config(**sizes, decoder_start_token_id=0, eos_token_id=None)
    _, recording = record(transformers.T5ForConditionalGeneration(config).eval(), PROMPT, max_new_tokens=3)
    assert steps(recording) == [("prefill", 6, 0), ("prefill", 1, 1), ("decode", 1, 1), ("decode", 1, 1)]
    assert {op["layer"] for op in recording.ops() if op["name"] == "encoder.block.*.layer.*.layer_norm"} == {0, 1}


def test_a_compiled_pass_is_one_op_and_stays_one_graph():
    graphs = []

    def backend(graph, _inputs):
        graphs.append(graph)
        return graph.forward

    compiling = transformers.CompileConfig(fullgraph=True, backend=backend, mode=None)
    compiling._compile_all_devices = True
    model = pertoken.instrument(tiny(num_hidden_layers=1))
    model.lm_head.register_forward_hook(lambda *_: None)  # so that the compiler traces its whole call
    options = {"max_new_tokens": 3, "cache_implementation": "static"}
    expected = model.generate(PROMPT, **options)
    for _ in range(2):
        with pertoken.profile() as recording:
            assert torch.equal(model.generate(PROMPT, **options, compile_config=compiling), expected)
    assert len(graphs) == 1
    assert steps(recording) == [("prefill", 6, 1), ("decode", 1, 1), ("decode", 1, 1)]
    assert [op["name"] for op in recording.ops() if op["phase"] == "decode"] == ["LlamaForCausalLM"] * 2


@pytest.mark.parametrize("compiled", ["model", "forward", "in place", "a layer"])
@pytest.mark.parametrize("loop", [False, True], ids=["generate", "loop"])
def test_profiling_never_compiles_a_warm_model_again_and_real_compiling_is_named(compiled, loop):
    graphs = []

    def backend(graph, _inputs):
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    model = called = tiny(num_hidden_layers=1)
    if compiled == "model":
        called = torch.compile(model, backend=backend)
    elif compiled == "forward":
        model.forward = torch.compile(model.forward, backend=backend)
    elif compiled == "in place":
        model.compile(backend=backend)
    else:
        model.model.layers[0].mlp = torch.compile(model.model.layers[0].mlp, backend=backend)

    @torch.no_grad()
    def work(prompt):
        return called(prompt).logits if loop else called.generate(prompt, max_new_tokens=1)

    expected = work(PROMPT)
    warm = len(graphs)
    pertoken.instrument(called)
    with pertoken.profile() as recording:
        assert torch.equal(work(PROMPT), expected)
    work(PROMPT)
    assert (len(graphs), steps(recording)) == (warm, [("prefill", 6, 0 if loop else 1)])

    with pertoken.profile() as recording:
        work(PROMPT[:, :4])
    spans = [span["name"] for span in recording.report()["phases"]["prefill"]["spans"]]
    assert ("torch.compile" in spans) == (len(graphs) > warm) == (warm > 0)


@pytest.mark.parametrize("name", ["_get_stopping_criteria", "_update_model_kwargs_for_generation"])
def test_a_private_name_that_is_missing_costs_no_tokens(monkeypatch, name):
    constant = "_CRITERIA" if "criteria" in name else "_UPDATE"
    monkeypatch.setattr(f"pertoken._engines.transformers_generate.{constant}", "_renamed")
    _, recording = record(tiny(), PROMPT, max_new_tokens=3)
    assert steps(recording) == [("prefill", 6, 1), ("decode", 1, 1), ("decode", 1, 1)]
    assert any("has no _renamed" in note for note in recording.report()["notes"])


def test_a_loop_without_a_cache_is_followed_and_leaves_nothing_on_torch():
    model, tokens, before = pertoken.instrument(tiny()), PROMPT, set(vars(torch.Tensor))
    with pertoken.profile() as recording:
        for _ in range(3):
            tokens = torch.cat([tokens, model(tokens).logits[:, -1:].argmax(-1)], dim=1)
    assert steps(recording) == [("prefill", 6, 1), ("decode", 7, 1), ("decode", 8, 1)]
    assert set(vars(torch.Tensor)) == before


def test_threads_that_generate_at_once_keep_their_own_steps():
    model, together = pertoken.instrument(tiny()), threading.Barrier(2)

    def meet(_input_ids, scores):
        together.wait(60)
        return scores

    with pertoken.profile() as recording, ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda prompt: model.generate(prompt, max_new_tokens=3, logits_processor=[meet]), [PROMPT] * 2))
    assert sorted(steps(recording)) == [("decode", 1, 1)] * 4 + [("prefill", 6, 1)] * 2
    assert Counter(op["step"] for op in recording.ops() if op["name"] == "lm_head") == dict.fromkeys(range(6), 1)


def test_after_a_call_even_one_that_raises_nothing_is_left_on_the_model_or_on_torch():
    def fail(_input_ids, _scores):
        raise KeyError

    model, other = tiny(), tiny()
    attributes = lambda: [set(vars(each)) for each in (torch.Tensor, *model.modules())]  # noqa: E731
    model.generate(PROMPT, max_new_tokens=1)
    before = attributes()
    pertoken.instrument(pertoken.instrument(torch.nn.ModuleList([model]))[0])
    with pertoken.profile() as recording:
        with pytest.raises(KeyError):
            model.generate(PROMPT, max_new_tokens=2, logits_processor=[fail])
        assert attributes() == before
        for plain in (other, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
            plain.generate(PROMPT, max_new_tokens=2)
    assert steps(recording) == [("prefill", 6, 0)]
    alive = weakref.ref(model)
    model = None
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("thing", [None, torch.nn.Linear(1, 1)])
def test_what_cannot_generate_is_refused(thing):
    with pytest.raises(TypeError, match=f"a transformers model that can generate, not {type(thing).__name__}"):
        pertoken.instrument(thing)


def own_generate(model, *inputs, **options):
    return type(model).generate(model, *inputs, **options)


def test_a_copy_of_a_model_with_a_generate_of_its_own_uses_its_own_weights():
    model, other = tiny(), tiny(seed=1)
    model.generate = functools.partial(own_generate, model)
    _, recording = record(model, PROMPT, max_new_tokens=4)
    assert len(steps(recording)) == 4
    for duplicate in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        duplicate.load_state_dict(other.state_dict())
        assert torch.equal(duplicate.generate(PROMPT, max_new_tokens=4), other.generate(PROMPT, max_new_tokens=4))
    assert not torch.equal(model.generate(PROMPT, max_new_tokens=4), other.generate(PROMPT, max_new_tokens=4))


def test_a_default_device_does_not_double_the_reads():
    model = tiny()
    plain = total(record(model, PROMPT, max_new_tokens=4)[1], "item_reads")
    with torch.device("cpu"):
        assert total(record(model, PROMPT, max_new_tokens=4)[1], "item_reads") == plain > 0


def test_a_subclass_of_tensor_still_finds_its_own_item():
    handled = {torch.Tensor.item: 42.0}

    class Odd(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            return handled.get(function) or super().__torch_function__(function, types, args, kwargs)

    model, seen = tiny(), []
    model.register_forward_hook(lambda *_: seen.append(torch.ones(1).as_subclass(Odd).item()))
    record(model, PROMPT, max_new_tokens=1)
    assert seen == [42.0, 42.0]


def test_generating_without_a_cache_is_the_top_finding(folder):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    _, recording = record(model, PROMPT, max_new_tokens=16, min_new_tokens=16, use_cache=False, pad_token_id=0)
    findings = recording.report()["phases"]["decode"]["verdict"]["findings"]
    # These tests use one thread, and the machine may be busy.
    assert [each["kind"] for each in findings if each["kind"] not in {"cpu_contention", "too_few_threads"}][:1] == [
        "no_cache"
    ]
