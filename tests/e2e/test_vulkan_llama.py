"""llama.cpp's Vulkan back end on lavapipe. A first run compiles its shaders, which Mesa then keeps in the cache."""

import json
import re
from collections import Counter

import pytest

from support.command import Program, run

TOKENS = 6
LAYERS = 2
# The tiny model is 64 wide. Q8_0 keeps 32 weights in 34 bytes.
WIDTH = 64
PRODUCTS = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")


@pytest.fixture(scope="module")
def command(llama, model, build_dir):
    if not (build_dir / "lib/pertoken/vulkan").is_dir():
        pytest.skip("the Vulkan layer was not built")
    flags = ["-p", "a", "-n", TOKENS, "--ignore-eos", "-s", 1, "--temp", 0.8, "-t", 1, "-c", 256, "-ngl", 99]
    return [*llama(9222).completion, "-m", model("tiny"), *flags, "--no-warmup", "-fit", "off"]


@pytest.fixture(scope="module")
def recorded(command, lavapipe, build_dir, tmp_path_factory):
    """The program's output, and a function that gives a report on it."""
    pertoken = Program(build_dir / "bin/pertoken", tmp_path_factory.mktemp("vulkan"))
    output = pertoken("run", "-o", "run.ptk", "--", *command, env=lavapipe, check=True, timeout=280).stdout
    return output, lambda *flags: json.loads(pertoken("report", "run.ptk", "--json", *flags, check=True).stdout)


def device_ops(report, step):
    events = report("--step", step)["steps"][0]["events"]
    return [event for event in events if event["device"] != "cpu" and "shape" in event]


def test_the_text_is_unchanged(recorded, command, lavapipe):
    assert recorded[0] == run(command, env=lavapipe, check=True).stdout


def test_the_validation_layer_reports_nothing_new(recorded, command, lavapipe, pertoken):
    def complaints(output):
        return Counter(re.findall(r"Validation [\w ]+: \[ (\S+) \]", output))

    validated = lavapipe | {"VK_INSTANCE_LAYERS": "VK_LAYER_PERTOKEN_timing:VK_LAYER_KHRONOS_validation"}
    alone = lavapipe | {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}
    with_ours = pertoken("run", "--no-record", "--", *command, env=validated, check=True)
    assert "MUL_MAT" in with_ours.stderr
    assert complaints(with_ours.stdout) == complaints(run(command, env=alone, check=True).stdout)


def test_every_product_has_its_weight_layer_and_work(recorded):
    products = [op for op in device_ops(recorded[1], 3) if op["name"].startswith("MUL_MAT")]
    expected = {(f"blk.{layer}.{name}.weight", layer) for layer in range(LAYERS) for name in PRODUCTS}
    assert Counter((op["weight"], op.get("layer")) for op in products) == Counter({*expected, ("output.weight", None)})
    query = next(op for op in products if op["weight"] == "blk.1.attn_q.weight")
    assert query["flops"] == 2 * WIDTH * WIDTH
    assert query["bytes"] == WIDTH * WIDTH // 32 * 34 + 2 * WIDTH * 4


def test_the_ops_are_those_of_ggmls_own_logger(recorded, command, lavapipe):
    log = run(command, env=lavapipe | {"GGML_VK_PERF_LOGGER": 1}, check=True).stderr.split("Vulkan Timings:")[-1]
    logged = Counter()
    for name, count in re.findall(r"^(.+): (\d+) x \S+ us", log, re.MULTILINE):
        # A fusion's name comes first. The logger calls every gated unit GLU, and marks a product with one vector.
        logged[name.split()[0].removesuffix("_VEC").replace("GLU", "SWIGLU")] += int(count)
    ours = Counter(op["name"].replace("+", "_") for op in device_ops(recorded[1], 3) if "bytes" in op)
    assert ours == {name.replace("_VIEW", ""): count for name, count in logged.items()}


def test_the_wait_for_the_device_is_not_sampling(recorded):
    report = recorded[1]("--steps")
    decode = report["phases"]["decode"]
    assert not any(report["losses"].values())
    assert decode["timed_steps"] == TOKENS - 1
    assert min(step["ledger_ns"]["sample"] / step["wall_ns"] for step in report["steps"][1:]) < 0.1
    # The host waits for as long as the device works, which costs the token nothing more.
    assert decode["hidden_ns"]["sync"] > decode["ledger_ns"]["sample"]
    assert decode["counts"]["dispatches"] == sum(op["count"] for op in decode["ops"] if op["name"].isupper())


def test_layers_left_on_the_cpu_beside_a_gpu_are_a_finding(llama, model, lavapipe, pertoken):
    flags = ["-p", "a", "-n", 12, "--ignore-eos", "-t", 1, "-c", 256, "-ngl", 0, "--no-warmup", "-fit", "off"]
    pertoken(
        "run", "-o", "run.ptk", "--", *llama(9222).completion, "-m", model("tiny"), *flags, env=lavapipe, check=True
    )
    findings = json.loads(pertoken("report", "run.ptk", "--json").stdout)["phases"]["decode"]["verdict"]["findings"]
    [finding] = [each for each in findings if each["kind"] == "layers_on_cpu"]
    assert (finding["arguments"], finding["worth_trying"]) == (["-ngl", str(LAYERS + 1)], True)
