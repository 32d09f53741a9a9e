"""whisper.cpp, with a model and something to listen to."""

import math
import struct
import wave
from dataclasses import dataclass
from pathlib import Path

SAMPLE_RATE = 16000


@dataclass(frozen=True)
class Whisper:
    bin_dir: Path
    model: Path
    audio: Path

    def tool(self, name: str) -> Path:
        return self.bin_dir / name

    @property
    def transcription(self) -> list[str]:
        """A whole command that transcribes `audio` greedily, with a short encoder pass."""
        quick = ["--audio-ctx", "128", "--beam-size", "1", "--best-of", "1", "--no-fallback", "--threads", "2"]
        return [str(self.tool("whisper-cli")), "-m", str(self.model), "-f", str(self.audio), *quick]


def write_tone(path: Path, seconds: int = 2) -> Path:
    samples = [round(8000 * math.sin(math.tau * 440 * i / SAMPLE_RATE)) for i in range(seconds * SAMPLE_RATE)]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        file.writeframes(struct.pack(f"<{len(samples)}h", *samples))
    return path
