"""Measures the demo model through the h3studio program, and prints the figures of docs/demo.md."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import mean, median

import music
import orb
import torch
from classifier import REQUEST, Classifier, shrunk
from mixture import LARGE, SQUARE, TALL, WIDE
from random_stories import FACTORS, Request, random_story
from samples import STEPS
from scenery import Canvas, whole_view
from story import FPS, Story, portraits, random_labels, render
from studio import Clip, Studio, open_studio, parser_for, psnr
from torch import Tensor
from words import ADVERBS, ATTRIBUTES, COUNTS, SYNONYMS

SKY, LAND, COLOUR = range(3)  # places in a scene's labels

# None of these is a pattern of the training grammar.
PLAIN = (
    "Wide shot, {sky}: we watch one {colour} ball as it {motion}, with {land} behind it.",
    "Please show me {land} around {sky}, where something round and {colour} {motion}",
    "{colour} lantern {motion} | location: {land} | time: {sky} | 35mm film, highly detailed",
    "It is {sky}. Far from any town, {land} everywhere. Suddenly a mysterious {colour} sphere {motion}!",
)
STRUCTURED = (
    "integrated_multimodal_description: [Shot 1] Stylised animation, seen from far away. {} Nobody speaks.\n\n"
    "overall_soundscape: Glass chimes ring out over a steady drone.\n\nnon_diegetic_music: N/A"
)
WITH_REFERENCE = (
    "Show <Picture 1> as it {motion}, with {land} behind it, around {sky}.",
    "subject_definitions:\n<Subject 1> is the round thing in <Picture 1>.\n\nsummary: [reference generation] "
    "<Subject 1> in another place.\n\nretention_analysis:\n<Subject 1>: fully_preserved - its look is kept.\n\n"
    "detailed_description: Stylised animation. [Shot 1] It is {sky}, with {land} everywhere. <Subject 1> {motion}."
    "\n\noverall_soundscape: Glass chimes.\n\nnon_diegetic_music: N/A",
)


def worded(pattern: str, labels: Tensor) -> str:
    chosen = zip(ATTRIBUTES.items(), labels, strict=True)
    words = {name: random.choice(SYNONYMS[values[index]]) for (name, values), index in chosen}
    words["motion"] = "travels " * (words["motion"] in ADVERBS) + words["motion"]
    return pattern.format(**words)


def true_story(request: Request, labels: Tensor) -> Story:
    return random_story(request, labels[None], torch.rand(1, FACTORS))


def true_frames(story: Story, canvas: Canvas, frames: list[int]) -> Tensor:
    return render(story, whole_view(canvas, 1), torch.tensor([frames]).float())[0].transpose(0, 1)


def summary(decibels: Sequence[float]) -> str:
    return f"{mean(decibels):.1f} (worst {min(decibels):.1f})"


def prominence(changes: Tensor, frame: int) -> float:
    """The change into a frame, as a ratio to the largest of the ten before it and the ten after."""
    near = torch.cat([changes[frame - 11 : frame - 1], changes[frame : frame + 10]])
    return float(changes[frame - 1] / near.max())


def spread_of(ratios: Sequence[float]) -> str:
    above = sum(ratio > 1 for ratio in ratios)
    return f"median {median(ratios):.2f}, worst {max(ratios):.2f}, {above} of {len(ratios)} above 1"


def changed(labels: Tensor, *attributes: int) -> Tensor:
    others = labels.clone()
    for index in attributes:
        others[index] = (labels[index] + random.randrange(1, COUNTS[index])) % COUNTS[index]
    return others


class Scorer:
    def __init__(self, studio: Studio, clips: int) -> None:
        self.studio, self.clips, self.classifier = studio, clips, Classifier()

    def tally(self, title: str, predictions: list[tuple[Tensor, dict[str, int]]]) -> None:
        hits: Counter[str] = Counter()
        for labels, seen in predictions:
            right = {name: seen[name] == wanted for name, wanted in zip(seen, [*labels, labels[3]], strict=True)}
            hits.update({name: int(hit) for name, hit in right.items()} | {"all": int(all(right.values()))})
        print(f"{title}, of {len(predictions)}: {dict(hits)}", flush=True)

    def prediction(self, clip: Clip) -> dict[str, int]:
        return self.classifier(clip.frames, clip.sound)

    def truth(self) -> None:
        predictions = []
        for labels in random_labels(self.clips):
            story = true_story(REQUEST, labels)
            sound = music.synthesise(music.levels(story, 0, music.length_of(REQUEST.frames))[0])[:, 0]
            predictions.append((labels, self.classifier(true_frames(story, WIDE, list(range(REQUEST.frames))), sound)))
        self.tally("true scenes", predictions)

    def prompts(self) -> None:
        for title, frame in (("plain prompts", "{}"), ("structured prompts", STRUCTURED)):
            predictions = []
            for seed, labels in enumerate(random_labels(self.clips)):
                clip = self.studio.clip(frame.format(worded(random.choice(PLAIN), labels)), seed)
                predictions.append((labels, self.prediction(clip)))
            self.tally(title, predictions)

    def references(self) -> None:
        """The colour comes from the picture alone, and the rest from the prompt."""
        predictions = []
        for seed, labels in enumerate(random_labels(self.clips)):
            canvas = random.choice((WIDE, TALL, SQUARE, Canvas(160, 160), Canvas(640, 480)))
            picture = portraits(whole_view(canvas, 1), torch.tensor([orb.TINTS[labels[2]]]), 1)[0, :, 0]
            file = self.studio.picture_file("subject", picture)
            clip = self.studio.clip(worded(WITH_REFERENCE[seed % 2], labels), seed, "--ref-image", file)
            predictions.append((labels, self.prediction(clip)))
        self.tally("references", predictions)

    def openings(self) -> None:
        """In the shortest clips, a reference's scenery must not reach the first frame."""
        right = 0
        for seed, labels in enumerate(random_labels(self.clips // 5)):
            (picture,) = true_frames(true_story(REQUEST, changed(labels, SKY, LAND)), WIDE, [9])
            flags = "--ref-image", self.studio.picture_file("subject", picture), "--frames", 22
            clip = self.studio.clip(worded(WITH_REFERENCE[0], labels), seed, *flags)
            right += self.classifier.setting(shrunk(clip.frames[0])) == (labels[SKY], labels[LAND])
        print(f"the prompt's scenery opens {right} of {self.clips // 5} short clips with a reference", flush=True)

    def retakes(self) -> None:
        """Frames 17 to 38 of 56 are remade with another sky and colour. The orb's steps are in pixels."""
        first, end, right = 17, 39, 0
        ratios: list[float] = []
        steps: dict[str, list[float]] = defaultdict(list)
        for seed, labels in enumerate(random_labels(self.clips // 5)):
            source, wanted = (
                self.studio.clip(worded(PLAIN[1], labels), seed, "--frames", 56),
                changed(labels, SKY, COLOUR),
            )
            flags = "--range", f"{first / FPS + 0.001}-{end / FPS - 0.001}", "-p", worded(PLAIN[1], wanted)
            frames = self.studio.finished("edit", source.report["id"], *flags).frames
            middle = shrunk(frames[(first + end) // 2])
            seen = *self.classifier.setting(middle), self.classifier.subject(middle[None])[0]
            right += seen == tuple(wanted[:3].tolist())
            for cut in (first, end):
                ratios.append(prominence(frames.diff(dim=0).abs().mean((1, 2, 3)), cut))
                for name, clip in (("retakes", frames), ("sources", source.frames)):
                    _, x, y = self.classifier.subject(shrunk(clip[cut - 1 : cut + 1]))
                    steps[name].append(float(torch.hypot(WIDE.width * x.diff(), WIDE.height * y.diff())))
        print(f"{right} of {self.clips // 5} retaken ranges show their prompt; at their ends, {spread_of(ratios)}")
        for name, values in steps.items():
            print(f"the orb's step there in the {name}: mean {mean(values):.1f}, worst {max(values):.1f}", flush=True)

    def tracks(self) -> None:
        """The correlation of a red orb's radius with a tone that is on or off for a quarter of a second at a time."""
        matches = []
        for seed, labels in enumerate(random_labels(self.clips // 5)):
            gate = (torch.randperm(10) < 5).float().repeat_interleave(FPS // 4)[:56]
            file = self.studio.tone_file("track", gate, random.uniform(150, 600))
            prompt = worded("A red orb {motion} over the hills at " + ("noon", "night")[seed % 2], labels)
            red, green, blue = self.studio.clip(prompt, seed, "--frames", 56, "--lip-sync", file).frames.unbind(1)
            radius = (red - torch.maximum(green, blue) > 0.3).sum((1, 2)).sqrt()
            matches.append(float(torch.corrcoef(torch.stack([radius, gate]))[0, 1]))
        print(f"radius against the track: mean {mean(matches):.2f}, worst {min(matches):.2f}", flush=True)

    def anchors(self) -> None:
        """A first frame, a last frame or a pin, from a true scene in which the orb is at some other moment."""
        for canvas in (WIDE, TALL, SQUARE, LARGE):
            figures: dict[str, list[float]] = {"first": [], "last": [], "pin": []}
            for seed, labels in enumerate(random_labels(self.clips // 10)):
                story, size = (
                    true_story(Request(canvas, 39), labels),
                    ("--width", canvas.width, "--height", canvas.height),
                )
                for name, frame in (("first", 0), ("last", 38), ("pin", random.randint(1, 37))):
                    (picture,) = true_frames(story, canvas, [random.randint(0, 38)])
                    pin = f"{frame}:{self.studio.picture_file(name, picture)}"
                    clip = self.studio.clip(worded(random.choice(PLAIN), labels), seed, "--frame-at", pin, *size)
                    figures[name].append(psnr(clip.frames[frame], picture))
            print(canvas, *(f"{name} {summary(values)} dB" for name, values in figures.items()), flush=True)

    def seams(self) -> None:
        """Ten windows of 56, with a pin in the sixth. The middles of the windows show what no seam looks like."""
        window, stride, pins, drift = 56, 38, [], []
        ratios: dict[str, list[float]] = defaultdict(list)
        length, cuts = window + 9 * stride, range(window, window + 9 * stride, stride)
        for seed, labels in enumerate(random_labels(self.clips // 10)):
            flags = worded(random.choice(PLAIN), labels), seed, "--window", window, "--frames", length
            clip = self.studio.clip(*flags)
            steps = clip.frames.diff(dim=0).abs().mean((1, 2, 3))
            edges = [round(frame * music.SAMPLE_RATE / FPS) for frame in range(1, clip.report["frames"])]
            jumps = torch.stack([part.max() for part in clip.sound.diff().abs().amax(0).tensor_split(edges)])
            for name, changes in (("picture", steps), ("sound", jumps)):
                ratios[f"{name} at seams"] += [prominence(changes, cut) for cut in cuts]
                ratios[f"{name} in mid-window"] += [prominence(changes, cut + stride // 2) for cut in cuts]
            first, last = (clip.frames[start : start + stride].mean((0, 2, 3)) for start in (0, cuts[-1]))
            drift.append(255 * float((first - last).abs().max()))

            frame, (pinned,) = (
                cuts[4] + random.randint(10, stride - 1),
                true_frames(true_story(REQUEST, labels), WIDE, [9]),
            )
            pin = f"{frame}:{self.studio.picture_file('pin', pinned)}"
            clip = self.studio.clip(*flags[:-1], cuts[5], "--frame-at", pin)
            pins.append(psnr(clip.frames[frame], pinned))
        for name, values in ratios.items():
            print(f"{name}: {spread_of(values)}")
        print(f"drift of the mean colour in levels: mean {mean(drift):.1f}, worst {max(drift):.1f}")
        print(f"a pin in window 6, {summary(pins)} dB", flush=True)

    def drafts(self) -> None:
        """The prompt leaves everything to the seed, as in a seed hunt."""
        rows: dict[int, list[tuple[float, bool]]] = {steps: [] for steps in range(1, STEPS + 1)}
        for seed in range(self.clips):
            first, take = self.studio.draft(1, "generate", "-p", "An orb", "--seed", seed)
            drafts = [first, *(self.studio.draft(steps, "resume", take)[0] for steps in range(2, STEPS + 1))]
            final = self.studio.finished("resume", take).frames
            for row, draft in zip(rows.values(), drafts, strict=True):
                row.append(
                    (
                        psnr(draft, final),
                        self.classifier.classify_frames(draft) == self.classifier.classify_frames(final),
                    )
                )
        for steps, row in rows.items():
            likeness, same = zip(*row, strict=True)
            print(f"draft after {steps}: {summary(likeness)} dB; the same scene in {sum(same)} of {len(same)}")


MEASURES = "truth", "prompts", "references", "anchors", "seams", "drafts", "openings", "retakes", "tracks"


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--clips", type=int, default=100, help="the slower measures make a share of these")
    arguments = parser.parse_args()
    with open_studio(arguments) as studio:
        scorer = Scorer(studio, arguments.clips)
        for measure in arguments.only:
            random.seed(measure)
            torch.manual_seed(MEASURES.index(measure))
            getattr(scorer, measure)()


if __name__ == "__main__":
    main()
