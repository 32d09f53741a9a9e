"""Converts a Whisper checkpoint to whisper.cpp's format: sizes, mel filters, vocabulary, then tensors to the end."""

import struct
from pathlib import Path

import numpy as np

from modelkit.checkpoint import Checkpoint, Tensor

MAGIC = 0x67676D6C
F32, F16 = 0, 1
SIZES = (
    *("vocab_size", "max_source_positions", "d_model", "encoder_attention_heads", "encoder_layers"),
    *("max_target_positions", "d_model", "decoder_attention_heads", "decoder_layers", "num_mel_bins"),
)
# From the names in Transformers to OpenAI's, applied in this order.
RENAMES = {
    "model.": "",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "layers": "blocks",
    "final_layer_norm": "mlp_ln",
    "_layer_norm": "_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}


def vocabulary(checkpoint: Checkpoint) -> list[bytes]:
    """Byte-level BPE spells a printable byte as itself, and the others in order from U+0100."""
    printable = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
    others = [byte for byte in range(256) if byte not in printable]
    byte_of = {chr(byte): byte for byte in printable} | {chr(256 + i): byte for i, byte in enumerate(others)}
    ids = checkpoint.document("tokenizer.json")["model"]["vocab"]
    return [bytes(byte_of[letter] for letter in token) for token in sorted(ids, key=ids.get)]


def tensor_record(name: str, tensor: Tensor) -> bytes:
    for old, new in RENAMES.items():
        name = name.replace(old, new)
    half = tensor.ndim > 1 and "positional" not in name
    shape = (1, len(tensor)) if ".conv" in name and name.endswith(".bias") else tensor.shape[::-1]
    header = struct.pack(f"<{3 + len(shape)}i", len(shape), len(name), F16 if half else F32, *shape)
    return header + name.encode() + tensor.astype("<f2" if half else "<f4").tobytes()


def convert(checkpoint: Checkpoint, out: Path) -> None:
    filters = np.array(checkpoint.document("preprocessor_config.json")["mel_filters"], dtype="<f4")
    tokens = vocabulary(checkpoint)
    with out.open("wb") as file:
        file.write(struct.pack("<12i", MAGIC, *(checkpoint.config[key] for key in SIZES), F16))
        file.write(struct.pack("<2i", *filters.shape) + filters.tobytes())
        file.write(struct.pack("<i", len(tokens)))
        file.writelines(struct.pack("<i", len(token)) + token for token in tokens)
        file.writelines(tensor_record(name, tensor) for name, tensor in checkpoint.tensors())
