"""Debian's headless Chromium, driven over a pipe with its DevTools protocol, for local files."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

from devkit.shell import DevError, Unavailable

FLAGS = [
    "--remote-debugging-pipe",
    # Containers, where tests run as root, cannot give it one.
    "--no-sandbox",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done())))"
KEY_CODES = {"Tab": 9, "Enter": 13}


class Browser:
    """One tab. `errors` has what the page threw or logged, and `requests` every address that it asked for."""

    def __init__(self, profile: Path):
        program = shutil.which("chromium-headless-shell")
        if program is None:
            raise Unavailable("chromium-headless-shell is not installed")
        # It reads commands from descriptor 3, and answers on 4.
        command = [
            "sh",
            "-c",
            'exec "$@" 3<&0 4>&1 </dev/null >&2',
            "sh",
            program,
            *FLAGS,
            f"--user-data-dir={profile}",
        ]
        env = os.environ | {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}
        profile.mkdir(exist_ok=True)
        self.log = profile / "chromium.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=env, start_new_session=True
            )
        assert self.process.stdin and self.process.stdout
        self.commands, self.answers = self.process.stdin, self.process.stdout
        self.unread, self.calls, self.loaded = b"", 0, False
        self.session: dict[str, str] = {}
        self.errors: list[object] = []
        self.requests: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        with self.process:
            os.killpg(self.process.pid, signal.SIGKILL)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            chunk = os.read(self.answers.fileno(), 1 << 20)
            if not chunk:
                raise DevError(f"Chromium has exited. Its log ends:\n{self.log.read_text()[-2000:]}")
            self.unread += chunk
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        method = message.get("method")
        self.loaded |= method == "Page.loadEventFired"
        if method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        elif method == "Runtime.exceptionThrown" or (
            method == "Log.entryAdded" and message["params"]["entry"]["level"] == "error"
        ):
            self.errors.append(message["params"])
        return message

    def call(self, method: str, **params: object) -> Any:
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(request).encode() + b"\0")
        self.commands.flush()
        while (message := self.receive()).get("id") != self.calls:
            pass
        if "error" in message:
            raise DevError(f"Chromium refused {method}: {message}")
        return message["result"]

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise DevError(f"{expression} threw {answer}. The page had thrown {self.errors}")
        return answer["result"].get("value")

    def open(self, page: Path, *, dark: bool = False, width: int = 1280, height: int = 900) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.errors, self.requests, self.loaded = [], [], False
        self.call("Page.navigate", url=page.as_uri())
        while not self.loaded:
            self.receive()
        self.evaluate(TWO_FRAMES)

    def on(self, selector: str, member: str) -> Any:
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).{member}")

    def texts(self, selector: str) -> Any:
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((each) => each.textContent)")

    def press(self, *keys: str) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            self.call(
                "Input.dispatchKeyEvent",
                type="keyDown",
                key=key,
                text=text,
                windowsVirtualKeyCode=KEY_CODES.get(key, 0),
            )
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.evaluate(TWO_FRAMES)

    def focus(self, selector: str) -> None:
        self.on(selector, "focus()")
        self.evaluate(TWO_FRAMES)

    def click(self, selector: str, across: float = 0.5, drag_to: float | None = None) -> None:
        """Halfway down the element, at a share of its width."""
        self.on(selector, "scrollIntoView({block: 'center'})")
        box = self.on(selector, "getBoundingClientRect().toJSON()")
        end = across if drag_to is None else drag_to
        for kind, share in [("mousePressed", across), ("mouseMoved", end), ("mouseReleased", end)]:
            point = {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)
        self.evaluate(TWO_FRAMES)
