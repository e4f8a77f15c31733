"""Quantise layers of the tiny DiT with MLX."""

from __future__ import annotations

import mlx.core as mx
from expected import BLOCK, HERE, TINY, Expected, in_slabs


def load_dit() -> dict[str, mx.array]:
    shards = (mx.load(str(shard)) for shard in sorted((TINY / "transformer").glob("*.safetensors")))
    return {name: in_slabs(name, tensor) for shard in shards for name, tensor in shard.items()}


def write(file: str, layers: dict[str, tuple[mx.array, int, int]]) -> None:
    tensors: dict[str, mx.array] = {}
    expected = Expected()
    for layer, (weight, bits, group) in layers.items():
        codes, scales, biases = mx.quantize(weight, group_size=group, bits=bits)
        tensors |= {f"{layer}.weight": codes, f"{layer}.scales": scales, f"{layer}.biases": biases}
        restored = mx.dequantize(codes, scales.astype(mx.float32), biases.astype(mx.float32), group, bits)
        expected.add(f"{layer}.weight", restored)
    mx.save_safetensors(str(HERE / f"{file}.safetensors"), tensors)
    expected.save(file)


def main() -> None:
    dit = load_dit()
    for bits in (4, 8):
        write(f"mlx-{bits}bit", {layer: (dit[f"{layer}.weight"], bits, 64) for layer in BLOCK})
    rows = dit["blocks.0.attn.out_proj.weight"][:5]
    others = (
        (2, 128, mx.bfloat16),
        (3, 32, mx.float16),
        (5, 64, mx.float32),
        (6, 128, mx.bfloat16),
        (8, 32, mx.float16),
    )
    write("mlx-others", {f"{bits}bit": (rows.astype(dtype), bits, group) for bits, group, dtype in others})


if __name__ == "__main__":
    main()
