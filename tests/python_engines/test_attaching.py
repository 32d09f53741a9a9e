"""What a Python program can notice of the probe."""

import sys
import textwrap

import pytest
from scenes import ALONE

from devkit import conda
from devkit.shell import Unavailable, excuse
from support.command import run, variables_in
from support.profiling import profile, shapes

TINY = """
import torch, transformers
sizes = dict(hidden_size=16, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2, vocab_size=50)
def tiny():
    return transformers.AutoModelForCausalLM.from_config(transformers.LlamaConfig(**sizes, eos_token_id=None)).eval()
prompt = torch.tensor([[5, 6, 7]])
"""


def test_the_users_sitecustomize_runs_and_little_is_added(pertoken, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.customized = True")
    code = "import sys; print(sys.customized, sys.modules['sitecustomize'].__file__, sys.path); print(*sys.modules)"
    options = {"env": {"PYTHONPATH": tmp_path}, "check": True}
    alone = run([sys.executable, "-c", code], **options).stdout.splitlines()
    attached = pertoken("run", "--no-record", "--", sys.executable, "-c", code, **options).stdout.splitlines()
    assert attached[0] == alone[0]
    added = set(attached[1].split()) - set(alone[1].split())
    assert added == {
        "__future__",
        *(f"_pertoken{name}" for name in ("", "._engines", "._engines.attach", "._engines.imports")),
    }


def test_the_users_sitecustomize_fails_as_it_would(pertoken, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import no_such_module")
    result = pertoken("run", "--no-record", "--", sys.executable, "-c", "", env={"PYTHONPATH": tmp_path}, check=True)
    assert "No module named 'no_such_module'" in result.stderr


def test_the_variables_of_env_attach_it_too(pertoken):
    variables = variables_in(pertoken("env", env=ALONE))
    code = "import sys; print('_pertoken' in sys.modules)"
    assert run([sys.executable, "-c", code], env=variables, check=True).stdout == "True\n"


def test_a_program_that_instruments_its_model_or_marks_its_steps_counts_nothing_twice(pertoken):
    code = """
        import pertoken
        model = pertoken.instrument(tiny())
        model.generate(prompt, max_new_tokens=2)
        with pertoken.Step("decode", input_tokens=9):
            model(prompt)
    """
    _, report = profile(pertoken, sys.executable, "-c", TINY + textwrap.dedent(code))
    assert shapes(report) == [("prefill", 3, 1), ("decode", 1, 1), ("decode", 9, 1)]


def test_an_engine_that_is_not_as_expected_runs_with_a_note(pertoken, tmp_path):
    for package, module, code in [
        ("transformers", "modeling_utils", ""),
        ("mlx_lm", "generate", "def generate_step(): yield 1"),
    ]:
        (tmp_path / package).mkdir()
        (tmp_path / package / f"{module}.py").write_text(code)
    code = "import transformers.modeling_utils, mlx_lm.generate as g; print(*g.generate_step())"
    result, report = profile(pertoken, "/usr/bin/env", sys.executable, "-c", code, env={"PYTHONPATH": tmp_path})
    assert result.stdout == "1\n"
    assert "pertoken could not follow mlx_lm (ModuleNotFoundError), which ran as usual." in report["notes"]


@pytest.mark.parametrize("version", ["3.10", "3.14"])
def test_one_build_serves_old_and_new_pythons(pertoken, version):
    try:
        python = conda.environment(f"python-{version}", f"python={version}", "python-gil") / "bin/python"
    except Unavailable as reason:
        pytest.skip(excuse(reason))
    code = """if True:
        import pertoken, _pertoken._engines.loops as loops
        with pertoken.Step("prefill", input_tokens=2), pertoken.Span("op", "product", bytes=8):
            pass
        for columns in (4, 1):
            loops.loop.pass_begins(0, 1, columns, loops)
            loops.loop.pass_ended()
    """
    _, report = profile(pertoken, python, "-c", code)
    assert shapes(report) == [("prefill", 2, 0), ("prefill", 4, 1), ("decode", 1, 1)]
