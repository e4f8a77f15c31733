"""The orb: how it flies, and how it looks."""

from __future__ import annotations

from typing import NamedTuple

import scenery
import torch
from machine import chance, compiled, constant, uniform
from scenery import View, bell, mix, screen
from torch import Tensor
from words import MOTIONS

BOUNCE, RISE, FALL, LEFT, RIGHT = range(len(MOTIONS))
RADIUS = 0.105
FIRST_BOUNCE, BOUNCE_PERIOD = 0.325, 0.9  # seconds
WALLS = ((0.12, 0.16), (0.88, 0.76))  # it rebounds from these corners' sides, and so stays in view for ever
(TINTS,) = scenery.swatches("ff2c2c ff8a14 ffe22c 2ce85a 1c64ff a044ff ff74c4 f4f6ff")


class Flight(NamedTuple):
    motion: Tensor
    lane: Tensor  # in [0, 1]: where it flies, across its motion
    pace: Tensor  # crossings a second; negative on the way back from a wall
    clock: Tensor  # how many seconds its bounces and its tune have run at frame 0


class Orb(NamedTuple):
    """Each is ready to broadcast over a picture. x and y are fractions of the canvas."""

    x: Tensor
    y: Tensor
    radius: Tensor
    tint: Tensor
    opacity: Tensor


def free_path(flight: Flight, seconds: Tensor) -> Tensor:
    """(scene, frame, xy), where no picture and no wall interferes."""
    motion, lane, pace, clock = (part[:, None] for part in flight)
    progress = seconds * pace
    phase = torch.remainder((seconds + clock - FIRST_BOUNCE) / BOUNCE_PERIOD, 1)
    x = torch.where(motion == LEFT, 0.78 - 0.56 * progress, 0.28 + 0.44 * lane)
    x = torch.where(motion == RIGHT, 0.22 + 0.56 * progress, x)
    y = torch.where(motion == BOUNCE, 0.70 - 1.1 * phase * (1 - phase), 0.24 + 0.22 * lane)
    y = torch.where(motion == RISE, 0.68 - 0.47 * progress, y)
    return torch.stack([x, torch.where(motion == FALL, 0.21 + 0.47 * progress, y)], dim=-1)


def rebounded(places: Tensor) -> Tensor:
    low, high = constant(WALLS)
    return high - (torch.remainder(places - low, 2 * (high - low)) - (high - low)).abs()


def random_places(*shape: int) -> Tensor:
    low, high = constant(WALLS)
    return mix(low, high, uniform(*shape, 2))


def random_tints(colour: Tensor, unnamed: float) -> Tensor:
    """The named colours, apart from a share that no word names and only a picture can give."""
    count = len(colour)
    hue = uniform(count, 3)
    hue = hue - hue.amin(1, keepdim=True)
    hue = hue / hue.amax(1, keepdim=True).clamp(min=1e-3)
    other = mix(hue, 1.0, uniform(count, 1, low=0.05, high=0.4)) * uniform(count, 1, low=0.7)
    return torch.where(chance(unnamed, count, 1), other, constant(TINTS)[colour])


def body(dx: Tensor, dy: Tensor, tint: Tensor) -> Tensor:
    """Its own colour, at so many radii from its centre."""
    shine = torch.exp(-((dx + 0.28) ** 2 + (dy + 0.32) ** 2) / 0.32)
    return mix(tint * (1 - 0.09 * (dx + dy + 0.8).clamp(0, 2)), 1.0, 0.62 * shine)


def _paint(view: View, behind: Tensor, orb: Orb, sea: Tensor, near_knob: Tensor, seconds: Tensor) -> Tensor:
    """`sea` is how much of what lies behind is sea, where it glitters on the ripples of that knob and time."""
    dx, dy = (view.x - (orb.x - 0.5) * view.wide) / orb.radius, (view.v - orb.y) * view.tall / orb.radius
    pool = bell(dx / 1.9) * bell((view.v - 0.86) / 0.08) * (0.08 + 0.75 * orb.y**2)
    glitter = bell(dx / (0.7 + 0.7 * scenery.nearness(view.v))) * scenery.shore(view)
    glitter = glitter * (0.42 + 0.22 * scenery.ripples(view, seconds, near_knob))
    distance = torch.sqrt(dx * dx + dy * dy + 1e-6)
    halo = 0.6 * torch.exp(-1.35 * (distance - 1).clamp(min=0))
    picture = screen(behind, orb.tint * mix(pool, glitter, sea))
    picture = mix(screen(picture, 0.6 * orb.tint * halo), orb.tint, 0.45 * halo)
    picture = mix(picture, body(dx, dy, orb.tint), torch.sigmoid((1 - distance) / 0.045))
    return mix(behind, picture, orb.opacity).clamp(0, 1)


paint = compiled(_paint, dynamic=True)
