import pytest


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PERTOKEN_DEV_CACHE", str(tmp_path / "cache"))
