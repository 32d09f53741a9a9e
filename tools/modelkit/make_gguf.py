"""Write a random-weight llama-architecture GGUF that llama.cpp loads and runs.

Standard library only; deterministic for a given --seed.

  make_gguf.py tiny  tiny.gguf        # 2 layers, 64 wide, < 1 MB
  make_gguf.py moe   moe.gguf         # 4 layers, 8 experts, 2 used
  make_gguf.py small small.gguf       # SmolLM2-135M's shapes
  make_gguf.py small f16.gguf --type f16 --layers 4

The text it generates is nonsense; pass --ignore-eos for a fixed token count.
"""

import argparse
import itertools
import math
import random
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PRESETS = {
    "tiny": {"layers": 2, "embd": 64, "heads": 4, "kv_heads": 2, "ffn": 128, "vocab": 512, "experts": 0, "used": 0},
    "moe": {"layers": 4, "embd": 128, "heads": 4, "kv_heads": 2, "ffn": 128, "vocab": 512, "experts": 8, "used": 2},
    "small": {
        "layers": 30,
        "embd": 576,
        "heads": 9,
        "kv_heads": 3,
        "ffn": 1536,
        "vocab": 49152,
        "experts": 0,
        "used": 0,
    },
}
# name -> (ggml type id, elements per block, bytes per block, general.file_type)
TYPES = {"f32": (0, 1, 4, 0), "f16": (1, 1, 2, 1), "q4_0": (2, 32, 18, 2), "q8_0": (8, 32, 34, 7)}
ALIGN = 32
U32, I32, F32, BOOL, STR, ARR = 4, 5, 6, 7, 8, 9
SCALAR = {U32: "<I", I32: "<i", F32: "<f", BOOL: "<?"}


@dataclass(frozen=True)
class Config:
    preset: str
    out: Path
    type: str
    seed: int
    context: int
    tied: bool
    layers: int
    embd: int
    heads: int
    kv_heads: int
    ffn: int
    vocab: int
    experts: int
    used: int


def pack(kind: int, value: Any) -> bytes:
    if kind == STR:
        raw: bytes = value.encode()
        return struct.pack("<Q", len(raw)) + raw
    if kind == ARR:
        item_kind, items = value
        return struct.pack("<IQ", item_kind, len(items)) + b"".join(pack(item_kind, i) for i in items)
    return struct.pack(SCALAR[kind], value)


def vocabulary(size: int) -> tuple[list[str], list[float], list[int]]:
    """SentencePiece-style: 3 specials, 256 byte fallbacks, then printable pieces."""
    tokens = ["<unk>", "<s>", "</s>"] + [f"<0x{b:02X}>" for b in range(256)]
    kinds = [2, 3, 3] + [6] * 256  # unknown, control, control, byte

    def pieces() -> Iterator[str]:
        yield "\u2581"
        for length in itertools.count(1):
            for letters in itertools.product("abcdefghijklmnopqrstuvwxyz", repeat=length):
                yield "".join(letters)
                yield "\u2581" + "".join(letters)

    tokens += itertools.islice(pieces(), size - len(tokens))
    kinds += [1] * (size - len(kinds))
    return tokens, [-float(i) for i in range(size)], kinds


def weights(rng: random.Random, type_name: str, count: int, std: float) -> bytearray:
    """`count` zero-mean values of deviation about `std`, already encoded."""
    _, per_block, block_bytes, _ = TYPES[type_name]
    if per_block > 1:  # random quants, one shared f16 scale at the head of each block
        blocks = count // per_block
        data = bytearray(rng.randbytes(blocks * block_bytes))
        if type_name == "q8_0":
            data = data.replace(b"\x80", b"\x00")  # a real quantiser never emits -128
        else:  # nibble 0 means -8: move it to 8 (zero) so that the mean is 0
            data = data.translate(bytes((b & 15 or 8) | (b >> 4 or 8) << 4 for b in range(256)))
        scale = struct.pack("<e", std / (74.0 if type_name == "q8_0" else 4.2))
        data[0::block_bytes] = scale[:1] * blocks
        data[1::block_bytes] = scale[1:] * blocks
        return data
    # floats: each random byte picks one of 256 evenly spaced levels
    code = "<e" if type_name == "f16" else "<f"
    levels = [struct.pack(code, (i - 127.5) / 74.0 * std) for i in range(256)]
    picks = rng.randbytes(count)
    data = bytearray(count * block_bytes)
    for k in range(block_bytes):
        data[k::block_bytes] = picks.translate(bytes(level[k] for level in levels))
    return data


def tensor_list(c: Config) -> Iterator[tuple[str, tuple[int, ...], str | None]]:
    """Yields (name, shape with the contiguous dimension first, type; None for all-ones f32)."""
    kv = c.embd // c.heads * c.kv_heads
    yield "token_embd.weight", (c.embd, c.vocab), c.type
    yield "output_norm.weight", (c.embd,), None
    if not c.tied:
        yield "output.weight", (c.embd, c.vocab), c.type
    for layer in range(c.layers):
        b = f"blk.{layer}."
        yield b + "attn_norm.weight", (c.embd,), None
        for name, rows in (("q", c.embd), ("k", kv), ("v", kv), ("output", c.embd)):
            yield b + f"attn_{name}.weight", (c.embd, rows), c.type
        yield b + "ffn_norm.weight", (c.embd,), None
        suffix, extra = ("_exps", (c.experts,)) if c.experts else ("", ())
        if c.experts:
            yield b + "ffn_gate_inp.weight", (c.embd, c.experts), "f32"
        yield b + f"ffn_gate{suffix}.weight", (c.embd, c.ffn, *extra), c.type
        yield b + f"ffn_up{suffix}.weight", (c.embd, c.ffn, *extra), c.type
        yield b + f"ffn_down{suffix}.weight", (c.ffn, c.embd, *extra), c.type


def metadata(c: Config) -> list[tuple[str, int, Any]]:
    tokens, scores, kinds = vocabulary(c.vocab)
    meta: list[tuple[str, int, Any]] = [
        ("general.architecture", STR, "llama"),
        ("general.name", STR, "random-" + c.preset),
        ("general.file_type", U32, TYPES[c.type][3]),
        ("llama.context_length", U32, c.context),
        ("llama.embedding_length", U32, c.embd),
        ("llama.block_count", U32, c.layers),
        ("llama.feed_forward_length", U32, c.ffn),
        ("llama.attention.head_count", U32, c.heads),
        ("llama.attention.head_count_kv", U32, c.kv_heads),
        ("llama.attention.layer_norm_rms_epsilon", F32, 1e-5),
        ("llama.rope.dimension_count", U32, c.embd // c.heads),
        ("llama.vocab_size", U32, c.vocab),
        ("tokenizer.ggml.model", STR, "llama"),
        ("tokenizer.ggml.tokens", ARR, (STR, tokens)),
        ("tokenizer.ggml.scores", ARR, (F32, scores)),
        ("tokenizer.ggml.token_type", ARR, (I32, kinds)),
        ("tokenizer.ggml.unknown_token_id", U32, 0),
        ("tokenizer.ggml.bos_token_id", U32, 1),
        ("tokenizer.ggml.eos_token_id", U32, 2),
        ("tokenizer.ggml.add_bos_token", BOOL, True),
    ]
    if c.experts:
        meta += [("llama.expert_count", U32, c.experts), ("llama.expert_used_count", U32, c.used)]
    return meta


def write(c: Config) -> None:
    rng = random.Random(c.seed)
    meta, tensors = metadata(c), list(tensor_list(c))
    with c.out.open("wb") as f:
        f.write(b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(meta)))
        for key, kind, value in meta:
            f.write(pack(STR, key) + struct.pack("<I", kind) + pack(kind, value))
        offset = 0
        for name, shape, type_name in tensors:
            type_id, per_block, block_bytes, _ = TYPES[type_name or "f32"]
            if shape[0] % per_block:
                raise SystemExit(f"{name}: row of {shape[0]} is not a multiple of {per_block}")
            f.write(pack(STR, name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, type_id, offset))
            offset += math.prod(shape) // per_block * block_bytes
            offset += -offset % ALIGN
        for name, shape, type_name in tensors:
            f.write(bytes(-f.tell() % ALIGN))
            count = math.prod(shape)
            if type_name is None:
                f.write(struct.pack("<f", 1.0) * count)
                continue
            data = weights(rng, type_name, count, shape[0] ** -0.5)
            if name == "output.weight":
                # Zero the rows of the special and byte tokens: greedy and top-k sampling
                # then never pick them, so the generated text is always valid UTF-8.
                quiet = len(data) // c.vocab * 259
                data[:quiet] = bytes(quiet)
            f.write(data)
        f.write(bytes(-f.tell() % ALIGN))


def main(arguments: Sequence[str] | None = None) -> None:
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    p.add_argument("preset", choices=PRESETS)
    p.add_argument("out", type=Path)
    p.add_argument("--type", choices=TYPES, default="q8_0")
    p.add_argument("--seed", type=int, default=1)
    p.add_argument("--context", type=int, default=2048)
    p.add_argument(
        "--tied",
        action="store_true",
        help="reuse token_embd as the output matrix, as SmolLM2 does (may emit raw bytes)",
    )
    for key in PRESETS["tiny"]:
        p.add_argument("--" + key.replace("_", "-"), type=int)
    given = {key: value for key, value in vars(p.parse_args(arguments)).items() if value is not None}
    settings: dict[str, Any] = PRESETS[given["preset"]] | given
    write(Config(**settings))


if __name__ == "__main__":
    main()
