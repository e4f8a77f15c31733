"""Pools of prompts and of rendered clips, kept on the device so that a training step never waits for the host."""

from __future__ import annotations

from typing import NamedTuple

import edits
import music
import numpy as np
import torch
from latents import Streams, VideoBasis, audio_latents, frame_numbers, latent_frames, video_tokens
from layout import BOUNDARY_SOUND, UNITS_PER_FRAME, Layout, ticks
from machine import DEVICE, ON_GPU, chance, constant, uniform
from prompts import Grammar
from random_stories import FACTORS, Job, Request, random_story
from scenery import whole_view
from story import FPS, Story, eased, portraits, render, render_scene
from torch import Tensor
from tracks import Tracks, swell_at
from transformers import Qwen2Tokenizer
from words import COUNTS

MAX_PROMPT_TOKENS = 400
FOREIGN_TRACKS, SHORT_TRACKS = 0.7, 0.1  # of held sounds, those that are not the demo's own; of those, the cut ones


class Prompts(NamedTuple):
    ids: Tensor  # right-aligned after -1 padding
    asked: Tensor


def random_prompts(tokenizer: Qwen2Tokenizer, referenced: bool) -> Prompts:
    pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    grammar, scale = Grammar(pieces, torch.initial_seed() + referenced), 600 if ON_GPU else 10
    kinds = ((7, False, 25 if referenced else 70), (70, False, 4), (6, True, 10), (60, True, 3))
    samples = [
        grammar.prompt(fillers, form, referenced) for fillers, form, count in kinds for _ in range(count * scale)
    ]
    ids = np.full((len(samples), MAX_PROMPT_TOKENS + 1), -1)
    encodings = tokenizer.backend_tokenizer.encode_batch_fast([text for text, _ in samples])
    for row, encoding in zip(ids, encodings, strict=True):
        tokens = encoding.ids[-len(row) :]
        row[-len(tokens) :] = tokens
    return Prompts(torch.from_numpy(ids).to(DEVICE), torch.tensor([asked for _, asked in samples], device=DEVICE))


class Wordings:
    """The prompts that fit some slots, sorted so that any one can be swapped for another that asks the same."""

    def __init__(self, prompts: Prompts, shortest: int, slots: int, min_open: int) -> None:
        slots_filled = (prompts.ids >= 0).sum(1)
        usable = (slots_filled >= shortest) & (slots_filled <= min(slots, MAX_PROMPT_TOKENS))
        usable &= (prompts.asked < 0).sum(1) >= min_open
        ids, asked = prompts.ids[usable], prompts.asked[usable]
        meaning, order = ((asked + 1) * constant(tuple((max(COUNTS) + 1) ** n for n in range(4)))).sum(1).sort()
        self.ids = torch.nn.functional.pad(ids[order], (slots - ids.shape[1], 0), value=-1).contiguous()
        self.asked = asked[order]
        self.first, self.end = (torch.searchsorted(meaning, meaning, side=side) for side in ("left", "right"))

    def like(self, index: Tensor) -> Tensor:
        first = self.first[index]
        return self.ids[first + torch.randint_like(first, 1 << 30) % (self.end[index] - first)]


class Examples(NamedTuple):
    story: Story
    wording: Tensor
    factors: Tensor
    clip: Streams  # the DiT's tokens
    pictures: Tensor  # those of the anchors, the history and the reference
    history_audio: Tensor
    held: Streams  # flags, if the request has a job
    source: Streams  # with a strength, what sampling starts from
    start: Tensor  # the picture's first noise level


class Drawer:
    """Draws the examples of one kind of request."""

    def __init__(self, request: Request, layout: Layout, wordings: Wordings, basis: VideoBasis, tracks: Tracks) -> None:
        self.request, self.layout, self.wordings, self.basis, self.tracks = request, layout, wordings, basis, tracks

    def tokens(self, half: Tensor) -> Tensor:
        return video_tokens(self.basis.from_half(half)).half()

    def draw(self, count: int) -> Examples:
        wording = torch.randint(len(self.wordings.ids), (count,), device=DEVICE)
        draw = self.new_clips if self.request.job in (None, Job.TRACK) else self.edited_clips
        return draw(wording, self.wordings.asked[wording], uniform(count, FACTORS))

    def new_clips(self, wording: Tensor, asked: Tensor, factors: Tensor) -> Examples:
        request, layout, count = self.request, self.layout, len(asked)
        length, before = len(layout.audio) // 2, len(layout.history_audio) // 2
        if request.job:
            foreign = chance(FOREIGN_TRACKS, count, 1)
            story, heard = edits.stories_to_track(request, asked, factors, foreign)
        else:
            story = heard = random_story(request, asked, factors)
        clip = frame_numbers(latent_frames(request.frames)).expand(count, -1)
        anchors = story.anchors[:, : request.anchors].repeat_interleave(4, dim=1)
        history = (frame_numbers(layout.history_latents) + 1 - request.overlap).expand(count, -1)
        frames = torch.cat([clip, anchors, history], dim=1)
        audio = audio_latents(music.levels(heard, 0, length))
        history_audio = audio_latents(music.levels(heard, (1 - request.overlap) / FPS, before))
        swell, nothing = torch.zeros_like(frames), Streams(frames[:, :0], frames[:, :0])
        held = nothing
        if request.job:
            lead = max(before - BOUNDARY_SOUND, 0)
            track = self.tracks.excerpts(count, lead + length)
            covered = torch.where(foreign & chance(SHORT_TRACKS, count, 1), uniform(count, 1, low=0.2), 1.0)
            lasts = ticks(length) < covered * length
            audio = torch.where((foreign & lasts)[:, None, :, None], track[:, None, lead:], audio)
            history_audio = torch.where(foreign[..., None, None], track[:, None, :before], history_audio)
            swell = swell_at(track, frames + lead / UNITS_PER_FRAME) * foreign * (frames < covered * request.frames)
            if request.anchors and not request.overlap:  # a keyframe shows the orb at its usual size
                swell = swell * eased((frames[..., None] - story.anchors[:, None]).abs().amin(2) / 4)
            held = Streams(lasts.new_zeros(count, len(layout.video)), lasts.repeat(1, 2))

        tokens = self.tokens(render(story, whole_view(request.canvas, count, 2), frames, swell))
        video, pictures = tokens[:, : len(layout.video)], tokens[:, len(layout.video) :]
        if request.reference:
            half = portraits(whole_view(request.reference, count, 2), story.tints[:, -1], 4)
            pictures = torch.cat([pictures, self.tokens(half)], dim=1)
        clips, start = Streams(video, audio.flatten(1, 2)), torch.ones(count, device=DEVICE)
        return Examples(story, wording, factors, clips, pictures, history_audio.flatten(1, 2), held, nothing, start)

    def edited_clips(self, wording: Tensor, asked: Tensor, factors: Tensor) -> Examples:
        request, count, length = self.request, len(asked), len(self.layout.audio) // 2
        edit, view = edits.random_edit(request, asked), edits.source_view(request, count)
        held, track = edits.held_tokens(request, edit), self.tracks.excerpts(count, length)
        foreign = held.audio.all(1, keepdim=True) & chance(0.3 if request.job == Job.REGION else 0.12, count, 1)
        frames = frame_numbers(latent_frames(request.frames)).expand(count, -1)
        swell = swell_at(track, frames) * foreign

        heard = torch.where(
            foreign[..., None, None], track[:, None], audio_latents(music.levels(edit.source, 0, length))
        )
        made = audio_latents(edits.levels(request, edit, length))
        audio = torch.where(held.audio.all(1)[:, None, None, None], heard, made).flatten(1, 2)
        source = Streams(frames[:, :0], frames[:, :0])
        if request.job == Job.SOUND:
            video = self.tokens(render(edit.source, view, frames))
        else:
            video = self.tokens(render_scene(edits.scene(request, edit, frames), view, frames, swell))
        if request.job in (Job.REGION, Job.OUTPAINT, Job.STRENGTH):
            dubbed = chance(0.6 if request.job == Job.REGION else 0.0, count, 1)
            before = self.tokens(render(edit.source, view, frames, swell * ~dubbed))
            video = torch.where(held.video[..., None], before, video)
            if request.job == Job.STRENGTH:
                source = Streams(before, heard.flatten(1, 2))
        clip = Streams(video, audio)
        return Examples(edit.inside, wording, factors, clip, video[:, :0], audio[:, :0], held, source, edit.start[:, 0])
