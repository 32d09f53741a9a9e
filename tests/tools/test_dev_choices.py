from pathlib import Path
from types import SimpleNamespace

import pytest

from devkit import apt, demo, engines, models, stages
from devkit.shell import DevError, Unavailable, excuse


def test_stages_come_first_and_the_rest_goes_to_their_runner():
    assert stages.choose([]) == (["unit", "e2e"], [])
    assert stages.choose(["all"])[0] == ["unit", "e2e", *stages.choose(["rest"])[0]] == stages.USUAL
    assert set(stages.STAGES) - set(stages.USUAL) == {"vllm"}
    assert stages.choose(["e2e", "-k", "unit"]) == (["e2e"], ["-k", "unit"])


def test_a_filter_with_no_stage_is_refused():
    with pytest.raises(DevError, match="'-k' is not a stage"):
        stages.choose(["-k", "server"])


def test_without_root_or_sudo_the_error_gives_the_command_to_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    with pytest.raises(DevError, match="apt-get install cmake mold"):
        apt.as_root(["cmake", "mold"])


def test_the_demo_prefers_llama_completion_then_llama_cli_then_its_own_build(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(engines, "llama", lambda: SimpleNamespace(completion=["built"]))
    assert demo.engine() == ["built"]
    for name in ("llama-cli", "llama-completion"):
        (tmp_path / name).touch(mode=0o755)
        assert demo.engine()[0] == str(tmp_path / name)


def test_with_no_hub_the_demo_generates_weights_and_says_so(monkeypatch, capsys):
    def refuse(repository):
        raise Unavailable(f"no {repository}")

    monkeypatch.setattr(models, "from_hub", refuse)
    monkeypatch.setattr(models, "generated", Path)
    assert demo.model() == Path("small")
    said = capsys.readouterr().err
    assert said.index("no HuggingFaceTB/SmolLM2") < said.index("no openai-community/gpt2") < said.index("generated")


def test_what_cannot_be_installed_is_a_skip_except_in_ci(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    assert excuse(Unavailable("no engine")) == "no engine"
    monkeypatch.setenv("CI", "true")
    with pytest.raises(DevError, match="CI must have all"):
        excuse(Unavailable("no engine"))
