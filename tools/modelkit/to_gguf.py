"""Converts SmolLM2 and GPT-2 checkpoints to Q8_0 GGUF."""

from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np

from modelkit.checkpoint import Checkpoint, Tensor

Q8_0 = gguf.GGMLQuantizationType.Q8_0
Tensors = Iterator[tuple[str, Tensor]]


def add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Checkpoint, pre_tokenizer: str) -> None:
    """Both models use byte-level BPE, and differ in how text is split before it."""
    tokenizer = checkpoint.document("tokenizer.json")
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | special
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(checkpoint.config["bos_token_id"])
    writer.add_eos_token_id(checkpoint.config["eos_token_id"])
    writer.add_add_bos_token(False)


def pair_rotary_rows(weight: Tensor, head_size: int) -> Tensor:
    """Transformers rotates a head's dimension i with i + half, and ggml's llama rotates neighbours."""
    rows = np.arange(len(weight))
    head_start, within = rows - rows % head_size, rows % head_size
    return weight[head_start + within // 2 + within % 2 * (head_size // 2)]


def smollm(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> Tensors:
    config = checkpoint.config
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    add_tokenizer(writer, checkpoint, "smollm")
    for name, tensor in checkpoint.tensors():
        rotated = name.endswith(("q_proj.weight", "k_proj.weight"))
        yield name, pair_rotary_rows(tensor, head_size) if rotated else tensor


def gpt2(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> Tensors:
    config = checkpoint.config
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    add_tokenizer(writer, checkpoint, "gpt-2")
    for name, tensor in checkpoint.tensors():
        if name.endswith(".attn.bias"):  # the causal mask, not a weight
            continue
        # The layers inside a block are Conv1D, which stores its matrix as (inputs, outputs).
        yield name, tensor.T if name.startswith("h.") else tensor


ARCHITECTURES = {"llama": (gguf.MODEL_ARCH.LLAMA, smollm), "gpt2": (gguf.MODEL_ARCH.GPT2, gpt2)}


def convert(checkpoint: Checkpoint, out: Path) -> None:
    architecture, describe = ARCHITECTURES[checkpoint.config["model_type"]]
    writer = gguf.GGUFWriter(out, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_name(checkpoint.name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    names = gguf.get_tensor_name_map(
        architecture, checkpoint.config.get("num_hidden_layers") or checkpoint.config["n_layer"]
    )
    for source_name, tensor in describe(writer, checkpoint):
        name = names.get_name(source_name, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise ValueError(f"{checkpoint.name} has a tensor that GGUF has no name for: {source_name}")
        if tensor.ndim == 2 and name != "position_embd.weight":
            writer.add_tensor(name, gguf.quantize(np.ascontiguousarray(tensor), Q8_0), raw_dtype=Q8_0)
        else:
            writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
