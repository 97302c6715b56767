"""Q6_K quantization, checked against the gguf package's dequantizer."""

import gguf
import numpy as np

from agent.models.builtin.quantization import quantize_q6_k


def test_quantize_q6_k_round_trips_with_small_relative_error():
    weights = np.random.default_rng(0).normal(size=(8, 512)).astype(np.float32)
    weights[0] = 0
    dequantized = gguf.dequantize(quantize_q6_k(weights), gguf.GGMLQuantizationType.Q6_K)
    assert np.linalg.norm(dequantized - weights) / np.linalg.norm(weights) < 0.025
    assert not dequantized[0].any()
