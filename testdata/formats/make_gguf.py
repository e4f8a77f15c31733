"""Write the tiny DiT with the gguf package, in every block type, quantised by ggml.

The argument is the path of llama.cpp's libggml-base, since the package cannot make K blocks. MLX reads the shards.
"""

from __future__ import annotations

import ctypes
import itertools
import sys

import gguf
import mlx.core as mx
import numpy as np
from expected import HERE, Array, Expected
from make_mlx import load_dit

TYPES = gguf.GGMLQuantizationType
# Only the five out_proj matrices are wide enough for K blocks.
K_BLOCKS = itertools.cycle((TYPES.Q6_K, TYPES.Q5_K, TYPES.Q4_K, TYPES.Q3_K, TYPES.Q2_K))
SHORT_BLOCKS = itertools.cycle((TYPES.Q4_0, TYPES.Q4_1, TYPES.Q5_0, TYPES.Q5_1, TYPES.Q8_0))


def quantise(ggml: ctypes.CDLL, values: Array, kind: gguf.GGMLQuantizationType) -> Array:
    blocks = np.empty(gguf.quant_shape_to_byte_shape(values.shape, kind), np.uint8)
    source, target = (array.ctypes.data_as(ctypes.c_void_p) for array in (values, blocks))
    ggml.ggml_quantize_chunk(int(kind), source, target, *map(ctypes.c_int64, (0, *values.shape)), None)
    return blocks


def main() -> None:
    ggml, expected = ctypes.CDLL(sys.argv[1]), Expected()
    writer = gguf.GGUFWriter(HERE / "dit.gguf", "minimax_h3")
    writer.add_array("general.tags", ["tiny", "random"])
    for name, tensor in sorted(load_dit().items()):
        values = np.array(tensor.astype(mx.float32))
        kind = TYPES.BF16 if tensor.dtype == mx.bfloat16 else TYPES.F32
        if values.ndim == 2 and (".attn." in name or ".mlp." in name):
            kind = next(K_BLOCKS if "out_proj" in name else SHORT_BLOCKS)
            stored = quantise(ggml, values, kind)
            expected.add(name, gguf.dequantize(stored, kind))
        elif name == "blocks.0.adaln_proj.linear.weight":
            # ComfyUI-GGUF's way with rows that are shorter than a block.
            kind = TYPES.Q8_0
            writer.add_array(f"comfy.gguf.orig_shape.model.diffusion_model.{name}", values.shape)
            stored = quantise(ggml, values.reshape(-1, 256), kind)
            expected.add(name, gguf.dequantize(stored, kind).reshape(values.shape))
        else:
            stored = gguf.quantize(values, kind)
        writer.add_tensor(f"model.diffusion_model.{name}", stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    expected.save("dit")


if __name__ == "__main__":
    main()
