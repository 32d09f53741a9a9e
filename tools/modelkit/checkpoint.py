"""A Hugging Face checkpoint on disk: its JSON files and its weights."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.float32]
# numpy has no bfloat16, which is why the safetensors package cannot read such files without torch.
STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


@dataclass
class Checkpoint:
    name: str
    directory: Path

    def document(self, name: str) -> Any:
        return json.loads((self.directory / name).read_bytes())

    @cached_property
    def config(self) -> Any:
        return self.document("config.json")

    def tensors(self) -> Iterator[tuple[str, Tensor]]:
        """A safetensors file is a 64-bit length, a JSON index of that length, and the data."""
        content = np.memmap(self.directory / "model.safetensors", dtype=np.uint8, mode="r")
        data_start = 8 + int.from_bytes(content[:8].tobytes(), "little")
        index = json.loads(content[8:data_start].tobytes())
        index.pop("__metadata__", None)
        for name, entry in index.items():
            begin, end = entry["data_offsets"]
            values = np.frombuffer(content[data_start + begin : data_start + end], STORED_AS[entry["dtype"]])
            if entry["dtype"] == "BF16":
                values = (values.astype(np.uint32) << 16).view(np.float32)
            yield name, values.astype(np.float32).reshape(entry["shape"])
