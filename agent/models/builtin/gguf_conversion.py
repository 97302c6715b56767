"""Convert a SmolLM2 checkpoint from Hugging Face to a quantized GGUF file."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (registers the checkpoint's bfloat16 dtype with NumPy)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from agent.models.builtin.quantization import BLOCK_SIZE, quantize_q6_k
from agent.values import Json

QuantizationType = gguf.GGMLQuantizationType


def convert_checkpoint(
    checkpoint_directory: Path, output_path: Path, report_fraction: Callable[[float], None]
) -> None:
    """Write a checkpoint's weights, hyperparameters and tokenizer as one GGUF file.

    Args:
        checkpoint_directory: The checkpoint's directory, which contains model.safetensors, config.json and
            the tokenizer's files.
        output_path: The file to create or overwrite.
        report_fraction: The progress callback, called after each tensor with the fraction converted, from 0
            to 1.

    Raises:
        OSError: A file could not be read or written.
    """
    config = _read_json(checkpoint_directory / "config.json")
    writer = gguf.GGUFWriter(output_path, "llama")
    _add_hyperparameters(writer, config)
    _add_tokenizer(writer, checkpoint_directory, config)
    tensor_name_map = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(checkpoint_directory / "model.safetensors", "numpy") as tensors:
        keys = tensors.keys()
        for converted_count, key in enumerate(keys, 1):
            name = str(tensor_name_map.get_name(key, try_suffixes=(".weight",)))
            weights = _permute_rope_weights(name, tensors.get_tensor(key).astype(np.float32), config)
            _add_tensor(writer, name, weights)
            report_fraction(converted_count / len(keys))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tensor(writer: gguf.GGUFWriter, name: str, weights: NDArray[np.float32]) -> None:
    if weights.ndim == 1:
        writer.add_tensor(name, weights)
    elif weights.shape[1] % BLOCK_SIZE:
        writer.add_tensor(
            name, gguf.quantize(weights, QuantizationType.Q8_0), raw_dtype=QuantizationType.Q8_0
        )
    else:
        writer.add_tensor(name, quantize_q6_k(weights), raw_dtype=QuantizationType.Q6_K)


def _permute_rope_weights(name: str, weights: NDArray[np.float32], config: Json) -> NDArray[np.float32]:
    """Interleave each head's rows: RoPE pairs adjacent rows in llama.cpp, and halves in Transformers."""
    if ".attn_q." not in name and ".attn_k." not in name:
        return weights
    head_count = config["num_attention_heads" if ".attn_q." in name else "num_key_value_heads"]
    return weights.reshape(head_count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _add_hyperparameters(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint_directory: Path, config: Json) -> None:
    tokenizer = _read_json(checkpoint_directory / "tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    special_tokens = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special_tokens else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read_json(checkpoint_directory / "tokenizer_config.json")["chat_template"])


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
