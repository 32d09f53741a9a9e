"""Model files, made once and kept in the cache."""

from pathlib import Path

from devkit import cache, venvs
from devkit.paths import TOOLS, cache_dir
from devkit.shell import CommandFailed, Unavailable, run, say
from modelkit import HUB_UNAVAILABLE, make_gguf

WHISPER_TINY = "openai/whisper-tiny"


def generated(preset: str, *flags: str) -> Path:
    """A GGUF with random weights. `preset` and `flags` are those of `modelkit.make_gguf`."""
    key = cache.digest([Path(make_gguf.__file__).read_bytes(), *flags])[:8]
    return cache.file(f"models/{preset}-{key}.gguf", lambda out: make_gguf.main([preset, str(out), *flags]))


def from_hub(repository: str, suffix: str = ".gguf") -> Path:
    """A real model from Hugging Face, converted for llama.cpp or whisper.cpp. Raises Unavailable."""

    def convert(out: Path) -> None:
        python = venvs.python("demo")
        say(f"Fetching {repository} from Hugging Face")
        try:
            run([python, "-m", "modelkit.convert", repository, out, cache_dir() / "hub"], {"PYTHONPATH": str(TOOLS)})
        except CommandFailed as error:
            if error.status == HUB_UNAVAILABLE:
                raise Unavailable(f"{repository} could not be fetched from Hugging Face") from error
            raise

    return cache.file(f"models/{repository.rpartition('/')[2]}{suffix}", convert)


def whisper_tiny() -> Path:
    return from_hub(WHISPER_TINY, ".bin")


def smollm() -> Path:
    return from_hub("HuggingFaceTB/SmolLM2-135M-Instruct")
