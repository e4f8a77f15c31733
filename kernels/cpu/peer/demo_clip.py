"""Time the default demo clip in diffusers and then in h3studio, both on the CPU, and print the ratio.

Each side has its model loaded, goes from prompt to frames and sound, and keeps its best run.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path

import torch
from diffusers import MiniMaxH3Blocks, MiniMaxH3ModularPipeline
from transformers import Qwen2Tokenizer, Qwen2VLImageProcessor, Qwen3VLVideoProcessor

ROOT = Path(__file__).resolve().parents[3]
PROMPT = "A red orb bounces over the sea at sunset"
WIDTH, HEIGHT, FRAMES, STEPS = 320, 192, 39, 8


class ShortClips(MiniMaxH3ModularPipeline):
    """Lifts diffusers' five-second minimum."""

    min_duration = 0.0


def load(model: Path) -> ShortClips:
    pipeline = ShortClips(blocks=MiniMaxH3Blocks())
    tokenizer = Qwen2Tokenizer.from_pretrained(model / "tokenizer")
    for name in sorted(folder.name for folder in model.iterdir() if folder.is_dir()):
        kind = pipeline.get_component_spec(name).type_hint
        if name == "processor":  # the demo keeps its tokenizer once, in the other folder
            pictures = Qwen2VLImageProcessor.from_pretrained(model / name)
            component = kind(pictures, tokenizer, Qwen3VLVideoProcessor.from_pretrained(model / name))
        else:
            component = kind.from_pretrained(model / name)
        if isinstance(component, torch.nn.Module):
            component.float()
        pipeline.update_components(**{name: component})
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def diffusers_seconds(pipeline: ShortClips) -> float:
    start = time.perf_counter()
    pipeline(
        prompt=PROMPT,
        width=WIDTH,
        height=HEIGHT,
        num_frames=FRAMES,
        num_inference_steps=STEPS + 1,  # diffusers counts noise levels, not passes
        generator=torch.Generator().manual_seed(1),
        output_type="pt",
    )
    return time.perf_counter() - start


def h3studio_seconds(runs: int) -> list[float]:
    command = ["go", "test", "./engine", "-run=^$", "-bench=^BenchmarkDemoClip$", "-benchtime=1x", f"-count={runs}"]
    result = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    nanoseconds = re.findall(r"(\d+) ns/op", result.stdout)
    if result.returncode != 0 or len(nanoseconds) != runs:
        sys.exit(f"{' '.join(command)} gave no timing:\n{result.stdout}")
    return [int(count) / 1e9 for count in nanoseconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="clips made by each side (default: %(default)s)")
    runs = parser.parse_args().runs
    if runs < 1:
        parser.error("--runs must be at least 1")
    pipeline = load(ROOT / "assets" / "demo")
    theirs = min(diffusers_seconds(pipeline) for _ in range(runs))
    print(f"diffusers: {theirs:.2f} s (PyTorch {torch.__version__}, {torch.get_num_threads()} threads)", flush=True)
    ours = min(h3studio_seconds(runs))
    print(f"h3studio:  {ours:.2f} s, {theirs / ours:.2f} times as fast")


if __name__ == "__main__":
    main()
