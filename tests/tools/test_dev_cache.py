import pytest

from devkit import cache, conda
from devkit.shell import Unavailable


def installer(name, then=None):
    def install(path):
        path.mkdir()
        (path / name).touch()
        if then:
            raise then

    return install


def contents(directory):
    return [path.name for path in directory.iterdir() if path.name != cache.STAMP]


def test_a_finished_install_is_reused_until_its_recipe_changes():
    cache.directory("env", "v1", installer("first"))
    assert contents(cache.directory("env", "v1", installer("second"))) == ["first"]
    assert contents(cache.directory("env", "v2", installer("third"))) == ["third"]


def test_an_interrupted_install_starts_again_from_nothing():
    with pytest.raises(KeyboardInterrupt):
        cache.directory("env", "v1", installer("half", then=KeyboardInterrupt))
    assert contents(cache.directory("env", "v1", installer("whole"))) == ["whole"]


def test_a_half_written_file_is_not_kept():
    def interrupted(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.file("models/m", interrupted)
    assert cache.file("models/m", lambda path: path.write_text("whole")).read_text() == "whole"


def test_without_a_conda_client_the_reason_names_the_package_and_the_clients(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match=r"llama\.cpp=1 .* micromamba, mamba and conda"):
        conda.environment("llama", "llama.cpp=1")
