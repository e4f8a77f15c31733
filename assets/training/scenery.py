"""What lies behind the orb: a landscape under moving weather, or a collage that stands for a user's own picture.

Pictures are (scene, rgb, frame, row, column) in [0, 1]. Lengths are in units of the square root of the canvas's area.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from machine import DEVICE, chance, compiled, constant, uniform
from torch import Tensor
from words import LANDS, SKIES

HORIZON = 0.62
COLLAGE_SHAPES = 12


def swatches(*rows: str) -> tuple[tuple[tuple[float, ...], ...], ...]:
    return tuple(tuple(tuple(level / 255 for level in bytes.fromhex(rgb)) for rgb in row.split()) for row in rows)


SKY_COLOURS = swatches(  # zenith, middle, horizon, glow, cloud, ambient light
    "241a52 b8407a ff9448 ffc266 ff9a7a 9a5c70",
    "040718 0c1a48 28488a 24406e 2c4278 2c3c68",
    "5a6cb4 d0a4cc ffd8b4 ffe8c0 ffd6dc c0a8c4",
    "1e6cd4 58acf0 c8ecfa 707868 ffffff ffffff",
    "030a1c 06203a 0e4c58 105c3c 0a3040 24525c",
)
LAND_COLOURS = swatches(  # far, middle, near
    "2a86b8 14609c 083868", "6cb068 3c8c48 185c34", "f4c078 e09850 b46830", "8c98c8 505c90 242c54"
)


class Canvas(NamedTuple):
    width: int
    height: int


class View(NamedTuple):
    """The points at which a picture is sampled."""

    x: Tensor  # a length, from the middle
    v: Tensor  # from 0 to 1, downwards
    wide: Tensor  # the canvas's sides
    tall: Tensor


class Scenery(NamedTuple):
    sky: Tensor
    land: Tensor
    knobs: Tensor  # the far ridges, the near ridge and the weather, each in [0, 1]
    clock: Tensor  # how many seconds the weather has run at frame 0


def view_of(canvas: Canvas, columns: Tensor, rows: Tensor) -> View:
    """Columns and rows are in pixels, as (scene, point)."""
    unit = math.sqrt(canvas.width * canvas.height)
    wide, tall = (torch.full((), side / unit, device=DEVICE) for side in canvas)
    x, v = (columns - canvas.width / 2) / unit, rows / canvas.height
    return View(x.view(len(x), 1, 1, 1, -1), v.view(len(v), 1, 1, -1, 1), wide, tall)


def whole_view(canvas: Canvas, count: int, step: int = 1) -> View:
    """One point for each square of `step` pixels."""
    return view_of(canvas, *(torch.arange(step / 2, side, step, device=DEVICE).repeat(count, 1) for side in canvas))


def spread(values: Tensor) -> Tensor:
    """(scene) or (scene, rgb), ready to broadcast over a picture."""
    return values.reshape(len(values), -1, 1, 1, 1).contiguous()


def over_frames(values: Tensor) -> Tensor:
    """(scene, frame), likewise."""
    return values.reshape(len(values), 1, -1, 1, 1).contiguous()


def mix(a: Tensor, b: Tensor | float, amount: Tensor | float) -> Tensor:
    return a + (b - a) * amount


def screen(a: Tensor, light: Tensor) -> Tensor:
    return a + (1 - a) * light


def bell(x: Tensor) -> Tensor:
    return torch.exp(-x * x)


def nearness(v: Tensor) -> Tensor:
    return ((v - HORIZON) / (1 - HORIZON)).clamp(0, 1)


def shore(view: View) -> Tensor:
    return torch.sigmoid((view.v - HORIZON) * view.tall / 0.003)


def ripples(view: View, seconds: Tensor, near_knob: Tensor) -> Tensor:
    out = nearness(view.v)
    bend = 0.9 * torch.sin(7 * view.x + 5 * out + 3 * near_knob)
    return torch.sin(30 * torch.sqrt(out + 0.08) - 2.2 * seconds + bend)


def clear_air(view: View, sky: list[Tensor], weather: Tensor) -> Tensor:
    """The sky without clouds, mirrored below the horizon for the sea."""
    zenith, middle, horizon, glow = sky[:4]
    low = (1 - (view.v - HORIZON).abs() / torch.where(view.v < HORIZON, HORIZON, 0.5)).clamp(0, 1) ** 1.4
    air = mix(mix(zenith, middle, low), mix(middle, horizon, low), low)
    return screen(air, 0.7 * glow * bell((view.x - 0.8 * (weather - 0.5)) / 0.36) * bell((view.v - HORIZON) / 0.17))


def ridges(view: View, scenery: Scenery, lit: list[Tensor], mist: Tensor) -> tuple[Tensor, Tensor]:
    """Three layers of land: their light, and how much of the sky they leave."""
    dunes, peaks = (spread(scenery.land == LANDS.index(name)).float() for name in ("dunes", "mountains"))
    far, near = spread(scenery.knobs[:, 0]), spread(scenery.knobs[:, 1])
    light, open_sky = torch.zeros_like(mist), torch.ones_like(far)
    for layer, knob in enumerate((far, 1 - far, near)):
        angle = (6.5 - 1.3 * layer) * (1 + 0.45 * peaks) * view.x + 3.5 * knob + 2.1 * layer
        rounded = (angle + 0.55 * dunes * angle.cos()).sin() + 0.3 * (1 - dunes) * (1.9 * angle + 1).sin()
        jagged = 0.7 * (0.992 * angle.sin()).asin() + 0.3 * (0.55 * angle + 1).sin() + 0.05 * (4 * angle).sin()
        swell = torch.where(peaks > 0, (0.085 - 0.018 * layer) * jagged, (0.036 + 0.004 * layer) * rounded)
        depth = (view.v - (HORIZON - 0.05 * peaks + (0.115 + 0.02 * peaks) * layer - swell)) * view.tall
        shaded = lit[layer] * (1 + dunes * 0.2 * torch.tanh(2.5 * torch.cos(angle + 14 * depth)))
        haze = (0.30 - 0.13 * layer) + (0.25 - 0.11 * layer) * (1 - dunes) * torch.tanh(9 * depth)
        cover = torch.sigmoid(depth / 0.0035)
        light, open_sky = mix(light, mix(shaded, mist, haze), cover), open_sky * (1 - cover)
    return light, open_sky


def weathered(view: View, air: Tensor, cloud: Tensor, glow: Tensor, aurora: Tensor, drift: Tensor, t: Tensor) -> Tensor:
    x, v = view.x, view.v
    streaks = torch.sin(21 * v + 1.1 * torch.sin(4 * x + drift)) * torch.sin(3.4 * x + 6 * v - drift)
    sky = mix(air, cloud, 0.5 * torch.sigmoid(6 * streaks - 3.4) * bell((v - 0.27) / 0.19))
    above = 0.33 + 0.075 * torch.sin(5 * x + drift + 0.5 * t) - v
    folds = 0.8 + 0.2 * torch.sin(17 * x - 2 * drift)
    curtain = aurora * folds * torch.sigmoid(above / 0.02) * torch.exp(-above.clamp(min=0) / 0.13)
    return screen(sky, curtain * mix(2.6 * glow, 0.45, (above * 2.5).clamp(0, 1)))


def _animate(view: View, layers: tuple[Tensor, ...], weather: tuple[Tensor, ...], near: Tensor, t: Tensor) -> Tensor:
    light, open_sky, air, sheen = layers
    return light + open_sky * weathered(view, air, *weather, t) + sheen * ripples(view, t, near)  # type: ignore[call-arg]


animate = compiled(_animate, dynamic=True)


def landscape(view: View, scenery: Scenery, seconds: Tensor) -> Tensor:
    """What stands still is drawn once, and only the weather and the ripples for each of (scene, frame)."""
    sky = [spread(colour) for colour in constant(SKY_COLOURS)[scenery.sky].unbind(1)]
    _, middle, horizon, glow, cloud, ambient = sky
    lit = [spread(colour) * ambient for colour in constant(LAND_COLOURS)[scenery.land].unbind(1)]
    _, near, weather = (spread(knob) for knob in scenery.knobs.unbind(1))
    air = clear_air(view, sky, weather)
    light, open_sky = ridges(view, scenery, lit, mix(middle, horizon, 0.6))

    sea, out, wet = spread(scenery.land == LANDS.index("sea")), nearness(view.v), shore(view)
    deep = mix(lit[0], lit[2], out)
    light = torch.where(sea, wet * mix(air, deep, 0.42 + 0.4 * out), light)
    layers = light, torch.where(sea, 1 - wet, open_sky), air, sea * wet * 0.09 * (deep - air)

    t = over_frames(seconds + scenery.clock[:, None])
    aurora = spread(scenery.sky == SKIES.index("aurora")).float()
    return animate(view, layers, (cloud, glow, aurora, 3 * weather + 0.3 * t), near, t)


def random_collages(count: int) -> Tensor:
    """(scene, shape, 10): centre, sides, angle, roundness, softness and colour. Shapes 0 and 1 colour the ground."""
    shapes = uniform(count, COLLAGE_SHAPES, 10)
    grey = uniform(count, COLLAGE_SHAPES, 1, low=-0.1, high=1.2).clamp(0, 1)
    return torch.cat([shapes[..., :7], mix(grey, shapes[..., 7:], uniform(count, COLLAGE_SHAPES, 1))], dim=-1)


def collage(view: View, shapes: Tensor) -> Tensor:
    across, down, long, short, angle, rounded, soft = (spread(part) for part in shapes[..., :7].unbind(2))
    dx, dy = view.x - (across - 0.5) * view.wide, (view.v - down) * view.tall
    cos, sin = (6.3 * angle).cos(), (6.3 * angle).sin()
    a, b = (dx * cos + dy * sin).abs(), (dy * cos - dx * sin).abs()
    long, short = 0.04 + 0.4 * long**2, 0.02 + 0.25 * short**2
    outside = torch.where(rounded > 0.5, short * (torch.hypot(a / long, b / short) - 1), (a - long).maximum(b - short))
    cover = torch.sigmoid(-outside / (0.004 + 0.05 * soft**4))
    colours = [spread(colour) for colour in shapes[..., 7:].unbind(1)]
    picture = mix(colours[0], colours[1], view.v)
    for index in range(2, COLLAGE_SHAPES):
        picture = mix(picture, colours[index], cover[:, index, None])
    return picture


def random_scenery(sky: Tensor, land: Tensor) -> Scenery:
    """Some are seen from their start, as in a first window."""
    count = len(sky)
    return Scenery(sky, land, uniform(count, 3), uniform(count, high=60) * chance(0.7, count))
