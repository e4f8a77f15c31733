"""Flow matching on one kind of request."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from dit import COND_AUDIO, COND_VIDEO, GROUP, PICTURE, SOUND, WORD, Segment, TrainingDiT, padded
from examples import Drawer, Examples, Prompts, Wordings
from fit import interleaved
from latents import Streams, VideoBasis
from layout import UNITS_PER_FRAME, Layout, on_time_axis
from machine import DEVICE, ON_GPU, chance, uniform
from random_stories import FACTORS, Job, Request
from torch import Tensor
from torch.utils._pytree import tree_map
from tracks import Tracks
from transformers import Qwen2Tokenizer

TOKENS_PER_RENDER = 130_000
CONDITION_TIME = 0.999
BATCH_TOKENS = 64512  # 2^10 * 63 has many divisors, so little is lost in padding a sequence to one
SKIPPING = 0.04  # the share of clips that go without a block, so that --layers blurs the demo rather than breaks it
SKIPPABLE = 2, 5  # the engine never drops the first two blocks or the last
ANCHOR_WEIGHT = 4.0
LAST_SIGMA = 12 / 19  # of the demo's eight steps
WORD_NOISE = 0.04  # as if the embeddings had been through Qwen


@dataclass(frozen=True)
class Bucket:
    request: Request
    share: int
    tokens: int = 24  # room for the prompt, at least
    min_tokens: int = 1
    min_open: int = 0  # attributes that the prompt leaves to the seed


class Residuals(NamedTuple):
    examples: Examples
    audio_error: Tensor  # of the velocity
    video_error: Tensor
    sigma: Tensor


def audio_sigma_at(video_sigma: Tensor) -> Tensor:
    """The shift-3 schedule's sigma at the step where the shift-12 schedule has `video_sigma`."""
    return video_sigma / (4 - 3 * video_sigma)


def random_sigmas(count: int) -> Tensor:
    """Points on the video's schedule, with extra weight on pure noise and on the last steps."""
    branch, draw = uniform(2, count)
    base = torch.where(branch < 0.1, 1.0, 0.02 + 0.98 * draw)
    late = torch.where(branch < 0.74, LAST_SIGMA, 0.15 + 0.72 * draw.sqrt())
    return torch.where(branch < 0.58, 12 * base / (1 + 11 * base), late)


def noise_with_factors(factors: Tensor, audio: Tensor) -> Tensor:
    """Gaussian noise whose means in eight silent channels have `factors` as their quantiles."""
    noise = torch.randn_like(audio)
    means = torch.erfinv(2 * factors.clamp(1e-4, 1 - 1e-4) - 1) * math.sqrt(2 / audio.shape[1])
    silent = noise[:, :, 16 : 16 + FACTORS]
    silent += means[:, None] - silent.mean(1, keepdim=True)
    return noise


def with_vae_error(latents: Tensor, grain: float, cast: float) -> Tensor:
    """With the error of decoding and encoding again, which the DiT must not pass on from window to window."""
    count = len(latents)
    gain = 1 + cast * torch.randn(count, 1, 1, device=DEVICE) * chance(0.5, count, 1, 1)
    return gain * latents + grain * uniform(count, 1, 1) ** 2 * torch.randn_like(latents)


def noise_from(source: Tensor, clean: Tensor, noise: Tensor, start: Tensor) -> Tensor:
    """Where the straight line from `clean` through the source, noised to the level `start`, has the level 1."""
    return noise + ((1 - start) / start)[:, None, None] * (source - clean)


def mean_of(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum(-1) / weights.sum(-1).clamp(min=1)


class Objective:
    examples: Examples  # set by fill_pools

    def __init__(self, bucket: Bucket, tokenizer: Qwen2Tokenizer, prompts: Prompts, basis: VideoBasis, tracks: Tracks):
        self.request, self.share, self.visibility = bucket.request, bucket.share, basis.visibility.repeat_interleave(4)
        self.layout = layout = Layout(bucket.request, tokenizer)
        tokens = layout.non_text_tokens + padded(layout.label_slots + bucket.tokens)
        while BATCH_TOKENS % tokens:
            tokens += GROUP
        self.batch = BATCH_TOKENS // tokens if ON_GPU else 2
        slots = tokens - layout.non_text_tokens - layout.label_slots
        self.wordings = Wordings(prompts, bucket.min_tokens, slots, bucket.min_open)
        self.first_steps = 0.35 if bucket.min_open else 0.0  # the first step decides what the prompt leaves open
        self.drawer = Drawer(bucket.request, layout, self.wordings, basis, tracks)

    def text(self, network: TrainingDiT, prompt: Tensor, pictures: Tensor) -> list[Segment]:
        layout = self.layout
        ids, times = layout.preambles[:, pictures]
        prompt_times = torch.arange(-prompt.shape[1], 0, device=DEVICE).expand_as(prompt)
        times = torch.cat([times - (prompt >= 0).sum(1, keepdim=True), prompt_times], dim=1) + layout.text_end
        ids = torch.cat([ids, prompt], dim=1)
        embeddings = network.tokens.weight.index_select(0, ids.clamp(min=0).flatten()).view(*ids.shape, -1)
        tokens = network.refine(embeddings + WORD_NOISE * torch.randn_like(embeddings), ids >= 0)
        areas = (PICTURE, slice(layout.vision_slots)), (WORD, slice(layout.vision_slots, None))
        return [Segment(kind, tokens[:, at], on_time_axis(times[:, at]), ids[:, at] >= 0) for kind, at in areas]

    def conditioning(self, network: TrainingDiT, examples: Examples) -> list[Segment]:
        layout, count = self.layout, len(examples.factors)
        anchors = examples.story.anchors[:, : self.request.anchors]
        shown = anchors.diff(prepend=anchors[:, :1] - 1) > 0
        segments = self.text(network, self.wordings.like(examples.wording), shown.sum(1) + bool(self.request.reference))
        if examples.pictures.shape[1]:
            at = (layout.anchor + on_time_axis(anchors * UNITS_PER_FRAME)[:, :, None]).flatten(1, 2)
            at = torch.cat([at, layout.scenes.expand(count, -1, -1)], dim=1)
            present = shown[..., None].expand(-1, -1, len(layout.anchor)).flatten(1)
            present = torch.cat([present, present.new_ones(count, len(layout.scenes))], dim=1)
            pictures = with_vae_error(examples.pictures.float(), 0.06, 0.005)
            segments.append(Segment(COND_VIDEO, network.dit.proj_in(pictures), at, present))
        if len(layout.history_audio):
            history_audio = with_vae_error(examples.history_audio, 0.2, 0.12)
            history_audio = history_audio * chance(0.97, count, 1, 1)  # a video may be silent
            segments.append(Segment(COND_AUDIO, network.dit.audio_proj_in(history_audio), layout.history_audio))
        return [segment for segment in segments if segment.values.shape[1]]

    def targets(
        self, network: TrainingDiT, noisy: Streams, source: Streams, held: Streams, noise: Tensor
    ) -> list[Segment]:
        """The sound and the picture as the engine shows them under a mask of black and white."""
        dit, layout = network.dit, self.layout
        if not self.request.job:
            audio, video = dit.audio_proj_in(noisy.audio), dit.proj_in(noisy.video)
            return [Segment(SOUND, audio, layout.audio), Segment(PICTURE, video, layout.video)]
        audio = dit.audio_proj_in(torch.where(held.audio[..., None], source.audio, noisy.audio))
        video = dit.proj_in(torch.where(held.video[..., None], noise.lerp(source.video, CONDITION_TIME), noisy.video))
        return [
            Segment(SOUND, audio, layout.audio, held=held.audio),
            Segment(PICTURE, video, layout.video, held=held.video),
        ]

    def residuals(self, network: TrainingDiT, sigma: Tensor, skipping: float = 0.0) -> Residuals:
        """`sigma` is a share of each example's first noise level."""
        count = len(sigma)
        index = torch.randint(len(self.examples.factors), (count,), device=DEVICE)
        examples: Examples = tree_map(lambda tensor: tensor[index], self.examples)
        video, audio = examples.clip.video.float(), examples.clip.audio
        video_noise, audio_noise = torch.randn_like(video), noise_with_factors(examples.factors, audio)
        if self.request.job == Job.STRENGTH:
            video_noise = noise_from(examples.source.video.float(), video, video_noise, examples.start)
            audio_noise = noise_from(examples.source.audio, audio, audio_noise, audio_sigma_at(examples.start))
        sigma = sigma * examples.start
        audio_sigma = audio_sigma_at(sigma)
        noisy = Streams(
            video.lerp(video_noise, sigma[:, None, None]), audio.lerp(audio_noise, audio_sigma[:, None, None])
        )
        source = Streams(video, audio)
        if self.request.job:
            source = Streams(with_vae_error(video, 0.06, 0.005), with_vae_error(audio, 0.15, 0.04))
        segments = self.conditioning(network, examples) + self.targets(
            network, noisy, source, examples.held, video_noise
        )
        skip = torch.where(chance(skipping, count), torch.randint_like(index, *SKIPPABLE), -1)
        audio_velocity, video_velocity = network(segments, 1 - sigma, 1 - audio_sigma, skip)
        errors = audio_velocity - (audio - audio_noise), video_velocity - (video - video_noise)
        return Residuals(examples, *errors, sigma)

    def loss(self, network: TrainingDiT) -> Tensor:
        """The loss; then the picture's error at high and low noise and at the anchors, and the sound's."""
        sigma = torch.where(chance(self.first_steps, self.batch), 1.0, random_sigmas(self.batch))
        examples, audio_error, video_error, sigma = self.residuals(network, sigma, SKIPPING)
        by_token, by_latent = video_error.square().mean(2), audio_error.square().mean(2)
        made = Streams(torch.ones_like(by_token), torch.ones_like(by_latent))
        if self.request.job:  # the engine ignores the velocity of held tokens
            made = Streams(*((~held).float() for held in examples.held))
        frame = self.layout.video[:, :1] / UNITS_PER_FRAME
        after_token = examples.story.anchors[:, None] - frame
        at_seam = (frame < 1.5) & (self.request.overlap > 0)
        anchored = ((after_token > -0.5) & (after_token < 3.5) | at_seam).any(2) * float(self.request.anchors > 0)
        video, audio = mean_of(by_token * (1 + ANCHOR_WEIGHT * anchored), made.video), mean_of(by_latent, made.audio)
        loss = ((video + 1e-3).sqrt() + 0.2 * (audio + 1e-3).sqrt()).mean()  # the root evens out the timesteps
        # Token by token, or the orb would outweigh the faint errors of the scenery, which flicker and show at seams.
        visible = ((video_error.square() * self.visibility).mean(2) + 2e-5).sqrt() * (1 + ANCHOR_WEIGHT * anchored)
        loss = loss + 0.7 * (mean_of(visible, made.video) * (sigma < 0.9)).mean()
        early, late = (sigma > 0.97)[:, None] * made.video, (sigma < 0.85)[:, None] * made.video
        parts = [mean_of(by_token.flatten(), weights.flatten()) for weights in (early, late, late * anchored)]
        return torch.stack([loss, *parts, audio.mean()])


def fill_pools(objectives: Sequence[Objective], rounds: int, enough: Callable[[], bool]) -> int:
    """Draws about two batches for each share in a round, or until `enough`, and returns the number of clips."""
    parts: list[list[Examples]] = [[] for _ in objectives]
    turns = interleaved([objective.share for objective in objectives]) * rounds if ON_GPU else []
    for turn, index in enumerate([*range(len(objectives)), *turns]):
        if turn >= len(objectives) and enough():
            break
        objective = objectives[index]
        parts[index].append(
            objective.drawer.draw(TOKENS_PER_RENDER // objective.layout.non_text_tokens if ON_GPU else 4)
        )
    for objective, drawn in zip(objectives, parts, strict=True):
        objective.examples = tree_map(lambda *tensors: torch.cat(tensors), *drawn)
        drawn.clear()
    return sum(len(objective.examples.factors) for objective in objectives)
