"""Quantise layers of the tiny model with comfy-kitchen, and prune its time embedder. Needs torch too."""

from __future__ import annotations

import json
import math

import torch
from comfy_kitchen.tensor import QuantizedTensor
from expected import BLOCK, HERE, TINY, Expected, in_slabs
from safetensors.torch import load_file, save_file

LAYOUTS = {
    "float8_e4m3fn": "TensorCoreFP8Layout",
    "int8_tensorwise": "TensorWiseINT8Layout",
    "nvfp4": "TensorCoreNVFP4Layout",
}


def load(folder: str) -> dict[str, torch.Tensor]:
    shards = (load_file(shard) for shard in sorted((TINY / folder).glob("*.safetensors")))
    return {name: in_slabs(name, tensor.float()) for shard in shards for name, tensor in shard.items()}


class File:
    def __init__(self) -> None:
        self.tensors: dict[str, torch.Tensor] = {}
        self.expected = Expected()

    def add(self, layer: str, weight: torch.Tensor, form: str, awq: bool = False, **options: object) -> None:
        input_scale = torch.ones(weight.shape[1])
        if awq:
            self.tensors[f"{layer}.pre_quant_scale"] = (0.5 + torch.rand(weight.shape[1])).bfloat16()
            input_scale = self.tensors[f"{layer}.pre_quant_scale"].float()
        quantised = QuantizedTensor.from_float(weight / input_scale, LAYOUTS[form], **options)
        described = json.dumps({"format": form} | {key: options[key] for key in options if "convrot" in key})
        self.tensors |= quantised.state_dict(f"{layer}.weight")
        self.tensors[f"{layer}.comfy_quant"] = torch.tensor(list(described.encode()), dtype=torch.uint8)
        self.expected.add(f"{layer}.weight", (quantised.dequantize() * input_scale).numpy())

    def save(self, name: str) -> None:
        save_file({key: tensor.contiguous() for key, tensor in self.tensors.items()}, HERE / f"{name}.safetensors")
        self.expected.save(name)


def curve(dit: dict[str, torch.Tensor]) -> torch.Tensor:
    """The tiny model's projections have only eight inputs, so the table can hold those inputs themselves."""
    angles = torch.linspace(0, 1, 1025)[:, None] * torch.exp(-math.log(10000) * torch.arange(128) / 128)
    x = torch.cat([angles.cos(), angles.sin()], dim=1)
    for layer in ("time_embedder.proj_in", "time_embedder.proj_out"):
        x = torch.nn.functional.silu(x @ dit[f"{layer}.weight"].T + dit[f"{layer}.bias"])
    return x


def main() -> None:
    torch.manual_seed(0)
    dit, text = load("transformer"), load("text_encoder")
    files = {name: File() for name in ("fp8", "int8", "int8-convrot", "nvfp4", "nvfp4-text")}
    for layer in BLOCK:
        weight = dit[f"{layer}.weight"]
        group = 256 if weight.shape[1] % 256 == 0 else 64
        files["fp8"].add(layer, weight, "float8_e4m3fn")
        files["int8"].add(layer, weight, "int8_tensorwise", per_channel="mlp" in layer)
        files["int8-convrot"].add(
            layer, weight, "int8_tensorwise", per_channel=True, convrot=True, convrot_groupsize=group
        )
        files["nvfp4"].add(layer, weight, "nvfp4")
    embedding = text["model.language_model.embed_tokens.weight"]
    files["nvfp4-text"].add("model.embed_tokens", embedding, "int8_tensorwise", per_channel=True)
    for layer in (f"layers.{i}.{name}" for i in range(3) for name in ("self_attn.o_proj", "mlp.down_proj")):
        files["nvfp4-text"].add(f"model.{layer}", text[f"model.language_model.{layer}.weight"], "nvfp4", awq=True)
    for name, file in files.items():
        file.save(name)
    save_file({"adaln_t_table": curve(dit)}, HERE / "pruned.safetensors")


if __name__ == "__main__":
    main()
