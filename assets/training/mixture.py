"""Every kind of request that the DiT is trained on, and how often."""

from __future__ import annotations

from objectives import Bucket
from random_stories import Job, Request
from scenery import Canvas

WIDE, TALL, SQUARE, LARGE = Canvas(320, 192), Canvas(192, 320), Canvas(256, 256), Canvas(448, 256)
STRUCTURED, WITH_ROLES = (176, 48), (336, 48)  # the most and the fewest tokens of such prompts

TEXT = (
    Bucket(Request(WIDE, 39), 6),
    Bucket(Request(WIDE, 39), 16, min_open=3),
    Bucket(Request(WIDE, 39), 3, 272, 48),
    Bucket(Request(TALL, 39), 1, 144),
    Bucket(Request(SQUARE, 39), 1, 96),
    Bucket(Request(LARGE, 39), 2),
    *(Bucket(Request(WIDE, frames), 1) for frames in (22, 56, 73, 90, 124)),
)
ANCHORED = (
    Bucket(Request(WIDE, 39, anchors=1), 9),
    Bucket(Request(WIDE, 39, anchors=2), 8),
    Bucket(Request(WIDE, 39, anchors=3), 3, *STRUCTURED),
    Bucket(Request(TALL, 39, anchors=2), 6),
    Bucket(Request(SQUARE, 39, anchors=2), 5),
    Bucket(Request(LARGE, 39, anchors=2), 7),
    Bucket(Request(WIDE, 22, anchors=2), 1),
    Bucket(Request(WIDE, 56, anchors=3), 2),
    Bucket(Request(WIDE, 73, anchors=5), 2),
    Bucket(Request(WIDE, 90, anchors=12), 1),
    Bucket(Request(WIDE, 107, anchors=2), 1),
    Bucket(Request(WIDE, 124, anchors=2), 1),
)
CONTINUED = (
    Bucket(Request(WIDE, 22, anchors=1, overlap=18), 4),
    Bucket(Request(WIDE, 22, anchors=2, overlap=18), 3),
    Bucket(Request(WIDE, 22, anchors=2, overlap=18), 1, *STRUCTURED),
    Bucket(Request(WIDE, 39, anchors=2, overlap=18), 12),
    Bucket(Request(WIDE, 39, anchors=1, overlap=18), 1, *STRUCTURED),
    Bucket(Request(WIDE, 39, anchors=1, overlap=18), 4),
    Bucket(Request(WIDE, 56, anchors=3, overlap=18), 2),
    Bucket(Request(WIDE, 73, anchors=1, overlap=18), 1),
    Bucket(Request(WIDE, 107, anchors=2, overlap=18), 1),
    Bucket(Request(TALL, 22, anchors=2, overlap=18), 1),
    Bucket(Request(SQUARE, 39, anchors=2, overlap=18), 1),
    Bucket(Request(LARGE, 22, anchors=2, overlap=18), 1),
    Bucket(Request(WIDE, 39, anchors=2, overlap=35), 1),
    Bucket(Request(WIDE, 90, anchors=1, overlap=35), 1),
    Bucket(Request(WIDE, 39, anchors=2, overlap=1), 1),
)
REFERENCED = (
    Bucket(Request(WIDE, 22, reference=WIDE), 3),
    Bucket(Request(WIDE, 22, reference=SQUARE), 1, *WITH_ROLES),
    Bucket(Request(WIDE, 22, reference=TALL), 1),
    Bucket(Request(WIDE, 39, reference=WIDE), 2),
    Bucket(Request(WIDE, 39, reference=SQUARE), 2),
    Bucket(Request(WIDE, 39, reference=Canvas(192, 192)), 1, *WITH_ROLES),
    Bucket(Request(WIDE, 39, reference=WIDE), 1, *WITH_ROLES),
    Bucket(Request(WIDE, 39, reference=Canvas(128, 192)), 1),
    Bucket(Request(TALL, 39, reference=Canvas(288, 224)), 1),
    Bucket(Request(LARGE, 39, reference=TALL), 1),
    Bucket(Request(WIDE, 73, reference=Canvas(128, 128)), 1),
    Bucket(Request(WIDE, 22, anchors=1, overlap=18, reference=WIDE), 1),
    Bucket(Request(WIDE, 39, anchors=1, overlap=18, reference=Canvas(192, 192)), 1, 256),
)
TRACKED = (
    Bucket(Request(WIDE, 39, job=Job.TRACK), 6),
    Bucket(Request(WIDE, 56, job=Job.TRACK), 2),
    Bucket(Request(WIDE, 107, job=Job.TRACK), 1),
    Bucket(Request(WIDE, 39, anchors=2, job=Job.TRACK), 1),
    Bucket(Request(WIDE, 39, anchors=1, overlap=18, job=Job.TRACK), 2),
)
RANGES = (
    Bucket(Request(WIDE, 39, job=Job.RANGE), 7),
    Bucket(Request(WIDE, 56, job=Job.RANGE), 3),
    Bucket(Request(WIDE, 73, job=Job.RANGE), 2),
    Bucket(Request(SQUARE, 39, job=Job.RANGE), 1),
)
BRIDGES = (Bucket(Request(WIDE, 124, job=Job.BRIDGE), 3), Bucket(Request(WIDE, 107, job=Job.BRIDGE), 1))
REGIONS = (Bucket(Request(WIDE, 39, job=Job.REGION), 6), Bucket(Request(WIDE, 73, job=Job.REGION), 1))
OUTPAINTED = (
    Bucket(Request(LARGE, 39, job=Job.OUTPAINT, source=WIDE), 2),
    Bucket(Request(Canvas(448, 192), 39, job=Job.OUTPAINT, source=WIDE), 3),
)
RESTYLED = (
    Bucket(Request(WIDE, 39, job=Job.STRENGTH), 3),
    Bucket(Request(Canvas(640, 384), 39, job=Job.STRENGTH), 2),  # an upscaled clip
)
MIXTURE = {
    "text": TEXT,
    "anchored": ANCHORED,
    "continued": CONTINUED,
    "referenced": REFERENCED,
    "track": TRACKED,
    "range": RANGES,
    "bridge": BRIDGES,
    "region": REGIONS,
    "outpaint": OUTPAINTED,
    "strength": RESTYLED,
    "sound": (Bucket(Request(WIDE, 39, job=Job.SOUND), 2),),
}
