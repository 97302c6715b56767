"""Q6_K quantization, which the gguf package can read but not write. It has llama.cpp's fastest prefill."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_SIZE = 256  # Weights per float16 scale. Each sub-block of 16 has an 8-bit multiplier of that scale.
FloatArray = NDArray[np.floating[Any]]


def quantize_q6_k(weights: FloatArray) -> NDArray[np.uint8]:
    """Return the Q6_K bytes of each row of `weights`. The row length must be a multiple of BLOCK_SIZE."""
    sub_blocks = weights.reshape(-1, BLOCK_SIZE // 16, 16)
    exact_scales = _get_signed_absmax(sub_blocks) / -32
    block_scales = (_get_signed_absmax(exact_scales) / -128).astype(np.float16)[:, None]
    multipliers = _quantize_values(exact_scales, block_scales.astype(np.float32), 128)
    levels = _quantize_values(sub_blocks, (multipliers.astype(np.float32) * block_scales)[..., None], 32)
    # Each half of a block is four groups of 32 levels, packed as their low four and high two bits.
    groups = (levels + 32).astype(np.uint8).reshape(-1, 2, 4, 32)
    low_bits = (groups[:, :, :2] & 15) | (groups[:, :, 2:] << 4)
    high_bits = np.bitwise_or.reduce((groups >> 4) << np.array([[0], [2], [4], [6]], np.uint8), axis=2)
    block_fields = [
        low_bits.reshape(-1, 128),
        high_bits.reshape(-1, 64),
        multipliers.view(np.uint8),
        block_scales.view(np.uint8),
    ]
    return np.hstack(block_fields).reshape(len(weights), -1)


def _get_signed_absmax(values: FloatArray) -> FloatArray:
    """Return the value of largest magnitude with its sign, so that it can map to the most negative level."""
    return np.take_along_axis(values, np.abs(values).argmax(-1)[..., None], -1)[..., 0]


def _quantize_values(values: FloatArray, scales: FloatArray, half_range: int) -> NDArray[np.int8]:
    """Return `values / scales`, rounded and clipped to [-half_range, half_range). A zero scale gives 0."""
    quotients = np.divide(values, scales, out=np.zeros_like(values), where=scales != 0)
    levels: NDArray[np.int8] = quotients.round().clip(-half_range, half_range - 1).astype(np.int8)
    return levels
