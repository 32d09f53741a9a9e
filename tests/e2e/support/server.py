"""A llama-server on a loopback port."""

import json
import os
import signal
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from devkit.serving import OPENER, free_port
from support.command import environment, kill_group


class LlamaServer:
    """`command` is llama-server and its flags, perhaps behind a prefix. The address is appended to it."""

    def __init__(self, command: Sequence[object], cwd: Path, env: Mapping[str, object] | None = None) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = cwd / f"server-{self.port}.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*map(str, command), "--host", "127.0.0.1", "--port", str(self.port)],
                cwd=cwd,
                env=environment(env),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self) -> str:
        """Its stdout and stderr so far."""
        return self._log.read_text(errors="backslashreplace")

    def request(self, path: str, body: object = None, timeout: float = 120):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json"})
        with OPENER.open(request, timeout=timeout) as response:
            return json.load(response)

    def stream(self, path: str, body: dict, timeout: float = 120) -> Iterator[dict]:
        """The events of a streamed reply. Closing the iterator hangs up."""
        data = json.dumps(body | {"stream": True}).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json"})
        with OPENER.open(request, timeout=timeout) as response:
            yield from (json.loads(line[6:]) for line in response if line.startswith(b"data: {"))

    def wait_until_healthy(self, timeout: float = 60) -> None:
        deadline = time.monotonic() + timeout
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.request("/health", timeout=5)
                return
            except OSError:  # refused before it listens, then 503 while the model loads
                time.sleep(0.05)
        pytest.fail(f"llama-server never became healthy (exit status {self.process.poll()}):\n{self.output[-4000:]}")

    def complete(self, prompt: str, tokens: int = 16, **fields: object) -> dict:
        """The reply to a request for exactly `tokens` tokens."""
        body = {"prompt": prompt, "n_predict": tokens, "ignore_eos": True, "seed": 1, "cache_prompt": False}
        return self.request("/completion", body | fields)

    def complete_together(self, prompts: Sequence[str], tokens: int = 16, **fields: object) -> list[dict]:
        with ThreadPoolExecutor(len(prompts)) as pool:
            return list(pool.map(lambda prompt: self.complete(prompt, tokens, **fields), prompts))

    def stop(self, signal_number: int = signal.SIGINT, timeout: float = 30) -> int:
        """Signals the whole process group, as a terminal does on Ctrl-C. Returns the exit status."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal_number)
        return self.process.wait(timeout)

    def kill(self) -> None:
        kill_group(self.process)
