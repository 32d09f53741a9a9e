"""Fetches a model from Hugging Face and converts it for llama.cpp or whisper.cpp."""

import argparse
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from modelkit import HUB_UNAVAILABLE, to_gguf, to_whisper
from modelkit.checkpoint import Checkpoint


def fetch(repository: str, downloads: Path) -> Checkpoint:
    checkpoint = Checkpoint(repository.rpartition("/")[2], downloads / repository)
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        hf_hub_download(repository, name, local_dir=checkpoint.directory)
    if checkpoint.config["model_type"] == "whisper":
        hf_hub_download(repository, "preprocessor_config.json", local_dir=checkpoint.directory)
    return checkpoint


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("out", type=Path)
    parser.add_argument("downloads", type=Path, help="where the original files are kept")
    options = parser.parse_args()
    try:
        checkpoint = fetch(options.repository, options.downloads)
    except Exception as error:  # the client lets the errors of whichever HTTP library it uses through
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return HUB_UNAVAILABLE
    print(f"Converting {checkpoint.name}", file=sys.stderr)
    converter = to_whisper if checkpoint.config["model_type"] == "whisper" else to_gguf
    converter.convert(checkpoint, options.out)
    return 0


if __name__ == "__main__":
    sys.exit(main())
