"""Run the first-frame case in diffusers on each format's matrices, as the other scripts left them.

The argument is the tiny model in the diffusers layout.
"""

from __future__ import annotations

import json
import sys

import numpy as np
import torch
from diffusers import MiniMaxH3Blocks, MiniMaxH3ModularPipeline
from diffusers.utils import load_image
from expected import HERE, RESTORED
from safetensors.torch import save_file

CASE = HERE.parent / "cases" / "first-frame"
FORMATS = ("fp8", "int8", "int8-convrot", "nvfp4", "nvfp4-text", "mlx-4bit", "mlx-8bit", "dit")
STRIDES = {"frames": [3, 2, 2, 1], "audio": [1, 23]}


class ShortClips(MiniMaxH3ModularPipeline):
    """Lifts diffusers' five-second minimum."""

    min_duration = 0.0


def load(model: str) -> ShortClips:
    pipeline = ShortClips(blocks=MiniMaxH3Blocks())
    for name in pipeline.pretrained_component_names:
        kind = pipeline.get_component_spec(name).type_hint
        options = {"dtype": torch.float32} if issubclass(kind, torch.nn.Module) else {}
        pipeline.update_components(**{name: kind.from_pretrained(f"{model}/{name}", **options)})
    return pipeline


def replace(pipeline: ShortClips, name: str, weight: torch.Tensor) -> None:
    if name.startswith("model."):
        pipeline.text_encoder.get_parameter(name.replace("model.", "model.language_model.")).copy_(weight)
        return
    name = name.replace("blocks", "refiner_blocks" if "token_refiner" in name else "transformer_blocks")
    if "qkv_proj" in name:
        parts = {
            name.replace("qkv_proj", f"to_{part}"): rows for part, rows in zip("qkv", weight.chunk(3), strict=True)
        }
    elif "fc1" in name:
        parts = {name.replace("mlp.fc1", "ff.net.0.proj"): torch.cat(weight.chunk(2)[::-1])}
    else:
        parts = {name.replace("out_proj", "to_out.0").replace("mlp.fc2", "ff.net.2"): weight}
    for part, rows in parts.items():
        pipeline.transformer.get_parameter(part).copy_(rows)


@torch.no_grad()
def main() -> None:
    request = json.loads((CASE / "request.json").read_text())
    for form in FORMATS:
        pipeline = load(sys.argv[1])
        for name, weight in np.load(RESTORED / f"{form}.npz").items():
            replace(pipeline, name, torch.from_numpy(weight))
        state = pipeline(
            prompt=request["prompt"],
            image=load_image(str(CASE / request["first_frame"])),
            width=request["width"],
            height=request["height"],
            num_frames=request["frames"],
            num_inference_steps=request["steps"] + 1,  # diffusers counts noise levels, not passes
            generator=torch.Generator().manual_seed(request["seed"]),
            output_type="pil",
        )
        clip = {"frames": torch.from_numpy(np.stack(state.get("videos")[0])), "audio": state.get("audio")[0]}
        thinned = {
            name: x[tuple(slice(None, None, step) for step in STRIDES[name])].contiguous() for name, x in clip.items()
        }
        (HERE / "clips" / form).mkdir(parents=True, exist_ok=True)
        save_file(thinned, HERE / "clips" / form / "expected.safetensors", {"strides": json.dumps(STRIDES)})


if __name__ == "__main__":
    main()
