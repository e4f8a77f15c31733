"""What the scripts here share: the tiny model's place, and the record of what a producer made of it."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
TINY = HERE.parent / "tiny" / "FL2VA"
# The matrices as their producers read them back wait here for make_clips.py.
RESTORED = Path(tempfile.gettempdir()) / "h3studio-restored"
HEADS = 2
BLOCK = [f"blocks.1.{layer}" for layer in ("attn.qkv_proj", "attn.out_proj", "mlp.fc1", "mlp.fc2")]

Array = Any  # of NumPy, PyTorch or MLX


def in_slabs(name: str, weight: Array) -> Array:
    """Order a fused matrix's rows as ComfyUI does: every q, then every k, then every v."""
    if "qkv_proj" not in name:
        return weight
    return weight.reshape(HEADS, 3, -1, weight.shape[1]).swapaxes(0, 1).reshape(weight.shape)


class Expected:
    """Sums up each matrix as its producer reads it back, in a number that any wrong value changes."""

    def __init__(self) -> None:
        self.matrices: dict[str, dict[str, object]] = {}
        self.restored: dict[str, Array] = {}

    def add(self, name: str, restored: Array) -> None:
        restored = self.restored[name] = np.array(restored, np.float64)
        left, right = (np.cos(np.arange(side, dtype=np.float64) ** 2) for side in restored.shape)
        self.matrices[name] = {
            "shape": restored.shape,
            "probe": left @ restored @ right,
            "norm": np.linalg.norm(restored),
        }

    def save(self, file: str) -> None:
        RESTORED.mkdir(exist_ok=True)
        np.savez(RESTORED / file, **self.restored)
        lines = (f"{json.dumps(name)}: {json.dumps(matrix)}" for name, matrix in self.matrices.items())
        (HERE / f"{file}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
