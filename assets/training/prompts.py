"""Random prompts, plain or in H3's structure."""

from __future__ import annotations

import random
from collections.abc import Iterable

from words import ADVERBS, ATTRIBUTES, KNOWN, MOTIONS, SYNONYMS

THINGS = "orb orb ball ball balloon balloon sphere lantern bubble globe moon sun planet light marble".split()
TRAVEL = "drifts drifting floats floating moves moving flies flying glides gliding goes rolls".split()
FLAVOUR = "glowing bright soft shiny little big calm quiet gentle beautiful dreamy cinematic misty rolling".split()
GLUE = "a an the of and with in on at as is over to by from its it while slowly gently camera shot scene sound".split()
PLACES = {
    "sky": ("at {}", "at {}", "in the {}", "under a {} sky", "under the {}", "during {}", "{}", "{} sky", "{} lights"),
    "land": ("over the {}", "over the {}", "over {}", "above the {}", "on the {}", "in the {}", "across the {}", "{}"),
}
STYLES = ("", "", "Animated, a wide shot, ", "Cinematic, a static medium shot frames ", "2D animation. ")
CAMERAS = ("", "", " The camera holds a static shot.", " The camera pushes in at slow speed.")
SOUNDS = ("The natural sounds of the place and of what moves in it.", "A soft hum and small chimes.", "Wind.", "N/A")
SCORES = ("N/A", "N/A", "Bells play a simple tune at a slow tempo.", "A quiet synthesizer chord, held throughout.")
OPENINGS = (
    "The video opens on <Picture 1> in [Shot 1] at 0.00 seconds.",
    "The video ends on <Picture 1> in [Shot 1] at {:.2f} seconds.",
    "The video opens on <Picture 1> in [Shot 1] at 0.00 seconds and ends on <Picture 2> in [Shot 1] at {:.2f} seconds.",
    "At {:.2f} seconds into the target video, <Picture 1> (from [Shot 1]) is fully referenced.",
)
ROLES = (
    "subject_definitions:\n<Subject 1> is the {0} {1}.\n\n"
    "summary: [reference generation] A new clip that shows <Subject 1>.\n\n"
    "retention_analysis:\n<Subject 1>: fully_preserved - it looks as it does in {1}.\n\n"
)

Asked = tuple[int, ...]  # an index for each attribute, or -1 where the prompt leaves it open


class Grammar:
    """Words that mean nothing are put together from `pieces`, so that every token is seen in that role."""

    def __init__(self, pieces: Iterable[str], seed: int) -> None:
        self.rng = random.Random(seed)
        letters = sorted(piece for piece in pieces if piece.isascii() and piece.strip().isalpha())
        self.starts = [piece.strip() for piece in letters if piece.strip().lower() not in KNOWN]
        self.endings = [piece for piece in letters if piece.islower() and piece[0] != " " and len(piece) < 4]

    def filler(self) -> str:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.35:
            return rng.choice(GLUE + FLAVOUR)
        if kind < 0.94:
            word = rng.choice(self.starts) + "".join(rng.choices(self.endings, k=rng.choice((0, 0, 1, 1, 2))))
            return word if word.lower() not in KNOWN else "very"
        first, last = rng.choice(((33, 126), (48, 57), (0xC0, 0x4FF), (0x4E00, 0x9FFF), (0x1F300, 0x1F5FF)))
        return "".join(chr(rng.randint(first, last)) for _ in range(rng.randint(1, 3)))

    def action(self, word: str, motion: int) -> str:
        rng = self.rng
        if word in ADVERBS and rng.random() < 0.85:
            origin = {"left": "from right to ", "right": "from left to "}.get(MOTIONS[motion])
            lead = rng.choice(("", "", "", "to the ", "to the ", origin)) if origin else ""
            return f"{rng.choice(TRAVEL)} {lead}{word}"
        if motion == MOTIONS.index("bounce") and rng.random() < 0.1:
            return word + " up and down"
        return word or rng.choice(TRAVEL) * (rng.random() < 0.2)

    def sentence(self, asked: Asked, fillers: int, label: str) -> str:
        rng = self.rng
        sky, land, colour, motion = (
            rng.choice(SYNONYMS[values[index]]) if index >= 0 else ""
            for values, index in zip(ATTRIBUTES.values(), asked, strict=True)
        )
        thing = rng.choice(THINGS) if rng.random() < 0.8 else self.filler()
        if label:
            thing = rng.choice((thing, label, f"{thing} from {label}", "<Subject 1>"))
        subject = [rng.choice(("a", "a", "an", "the", "")), rng.choice(FLAVOUR) * (rng.random() < 0.3), colour, thing]
        places = [rng.choice(PLACES[name]).format(word) for name, word in (("land", land), ("sky", sky)) if word]
        parts = [part for part in (" ".join(subject), self.action(motion, asked[3]), *places) if part.strip()]
        if rng.random() < 0.4:
            rng.shuffle(parts)
        if rng.random() < 0.08 and max(asked) >= 0:
            parts = rng.sample([sky, land, colour, motion], 4)
        words = rng.choice((" ", " ", " ", ", ")).join(part for part in parts if part).split()
        for _ in range(fillers):
            words.insert(rng.randint(0, len(words)), self.filler() + rng.choice(",." + " " * 14).strip())
        text, style = " ".join(words) + rng.choice(("", "", "", ".", ".", "!")), rng.random()
        return text.title() if style < 0.08 else text[0].upper() + text[1:] if style < 0.4 else text

    def structured(self, sentence: str, label: str) -> str:
        rng = self.rng
        if label:
            role = rng.choice(("main subject of", "orb in", "glowing ball shown in"))
            head = ROLES.format(role, label) + "detailed_description: "
        else:
            opening = rng.choice(OPENINGS).format(rng.uniform(0.9, 9)) + "\n\n"
            head = opening * (rng.random() < 0.4) + "integrated_multimodal_description: "
        sound = rng.choice(SOUNDS) if rng.random() < 0.7 else " ".join(self.filler() for _ in range(6)) + "."
        story = f"[Shot 1] {rng.choice(STYLES)}{sentence}{rng.choice(CAMERAS)}"
        gap = rng.choice(("\n\n", "\n\n", "\n"))
        return f"{head}{story}{gap}overall_soundscape: {sound}{gap}non_diegetic_music: {rng.choice(SCORES)}"

    def prompt(self, most_fillers: int, structured: bool, referenced: bool) -> tuple[str, Asked]:
        rng = self.rng
        shares = [rng.choices((1.0, 0.85, 0.6, 0.3, 0.0), (3, 6, 3, 3, 1))[0]] * len(ATTRIBUTES)
        shares[2] *= 0.25 if referenced else 1
        asked = tuple(
            rng.randrange(len(values)) if rng.random() < share else -1
            for values, share in zip(ATTRIBUTES.values(), shares, strict=True)
        )
        fillers = 0 if rng.random() < 0.35 else int((most_fillers + 1) * rng.random() ** 1.5)
        label = f"<Picture {rng.choice('1112')}>" * referenced
        sentence = self.sentence(asked, fillers, label)
        return self.structured(sentence, label) if structured else sentence, asked
