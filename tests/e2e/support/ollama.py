"""Ollama's server on a loopback port, with a model store of its own."""

import json
import os
import signal
import subprocess
import time
import urllib.request
from collections.abc import Mapping, Sequence
from pathlib import Path

import pytest

from devkit.serving import OPENER, free_port
from support.command import environment, kill_group, run


class Ollama:
    def __init__(self, program: Path, folder: Path, prefix: Sequence[object], env: Mapping[str, object]) -> None:
        self.url = f"http://127.0.0.1:{free_port()}"
        self._program, self._folder, self._log = program, folder, folder / "ollama.log"
        self._env = {"OLLAMA_HOST": self.url, "OLLAMA_MODELS": folder / "models", "OLLAMA_NO_CLOUD": 1, "HOME": folder}
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*map(str, prefix), program, "serve"],
                cwd=folder,
                env=environment(self._env | dict(env)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self) -> str:
        return self._log.read_text(errors="backslashreplace")

    def wait_until_up(self, timeout: float = 90) -> None:
        deadline = time.monotonic() + timeout
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                OPENER.open(self.url + "/api/version", timeout=5).close()
                return
            except OSError:
                time.sleep(0.05)
        pytest.fail(f"Ollama never answered:\n{self.output[-4000:]}")

    def create(self, model: Path) -> None:
        (self._folder / "Modelfile").write_text(f"FROM {model}\n")
        run([self._program, "create", "test"], cwd=self._folder, env=self._env, check=True)

    def generate(self, prompt: str, tokens: int, **options: object) -> dict:
        options = {"num_predict": tokens, "seed": 1, "num_thread": 1, "num_ctx": 512} | options
        body = {"model": "test", "prompt": prompt, "raw": True, "stream": False, "options": options}
        request = urllib.request.Request(self.url + "/api/generate", json.dumps(body).encode())
        with OPENER.open(request, timeout=120) as response:
            return json.load(response)

    def stop(self) -> None:
        """As a terminal does on Ctrl-C."""
        os.killpg(self.process.pid, signal.SIGINT)
        self.process.wait(60)

    def kill(self) -> None:
        kill_group(self.process)
