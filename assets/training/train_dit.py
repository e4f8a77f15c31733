"""Trains the DiT and the token embeddings."""

from __future__ import annotations

import copy
import multiprocessing
import time
from functools import partial

import torch
from dit import PICTURE, SOUND, Segment, TrainingDiT
from examples import random_prompts
from fit import Stage, Task, fit
from latents import VideoBasis
from machine import DEVICE, ON_GPU, set_up
from mixture import MIXTURE
from objectives import BATCH_TOKENS, Objective, fill_pools
from optimiser import Optimiser
from tracks import Tracks
from transformers import Qwen2Tokenizer

ROUNDS = 5  # of drawing clips, which fill about 25 GB
DRAWING = 0.11, 0.18  # by these shares of the stage's time drawing stops, if the block is compiled and if it is not


def fill_compiler_cache() -> None:
    """Runs one batch. Every other has the same shapes within the compiled functions."""
    set_up(0)
    network, tokens = TrainingDiT().to(DEVICE), 448
    batch = BATCH_TOKENS // (2 * tokens) if ON_GPU else 2
    values = torch.randn(batch, tokens, network.dit.config.hidden_size, device=DEVICE, requires_grad=True)
    segments = [Segment(kind, values, torch.zeros(tokens, 3, device=DEVICE)) for kind in (SOUND, PICTURE)]
    times = torch.zeros(batch, device=DEVICE)
    audio, video = network(segments, times, times, times.long() - 1)
    (audio.square().mean() + video.square().mean()).backward()


def drawn_objectives(stage: Stage, tokenizer: Qwen2Tokenizer) -> list[tuple[str, Objective]]:
    """The GPU would stand idle while the block is compiled, so another process does that while this one draws."""
    compiler = multiprocessing.get_context("spawn").Process(target=fill_compiler_cache)
    compiler.start()
    basis, tracks = VideoBasis(stage.work), Tracks(stage)
    prompts = [random_prompts(tokenizer, referenced) for referenced in (False, True)]
    objectives = [
        (name, Objective(bucket, tokenizer, prompts[bool(bucket.request.reference)], basis, tracks))
        for name, buckets in MIXTURE.items()
        for bucket in buckets
    ]
    stage.log("prompts written")

    def enough() -> bool:
        torch.cuda.synchronize()
        return (time.time() - stage.started) / (stage.deadline - stage.started) > DRAWING[compiler.is_alive()]

    if ON_GPU:
        torch.cuda.set_per_process_memory_fraction(0.8)  # leaves the other process room
    with torch.compiler.set_stance("force_eager"):
        clips = fill_pools([objective for _, objective in objectives], ROUNDS, enough)
    stage.log(f"{clips} clips drawn; the compiler's exit code is {compiler.exitcode}")
    compiler.terminate()
    return objectives


def train_dit(stage: Stage, embeddings: bool = True) -> None:
    tokenizer = Qwen2Tokenizer.from_pretrained(stage.work / "tokenizer")
    objectives = drawn_objectives(stage, tokenizer)
    network = TrainingDiT()
    network.initialise(tokenizer)
    stage.restore(network.to(DEVICE))
    network.tokens.requires_grad_(embeddings)
    tasks = [Task(name, partial(objective.loss, network), objective.share) for name, objective in objectives]
    matrices = [
        value
        for name, value in network.named_parameters()
        if value.ndim == 2 and "_blocks." in name and "adaln" not in name
    ]
    fit(stage, Optimiser(network, matrices, 0.008, 1.5e-3), tasks, copy.deepcopy(network))
