"""The demo's tokenizer, which is trained on the grammar's prompts."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from prompts import FLAVOUR, GLUE, THINGS, TRAVEL, Grammar
from tokenizers import models, pre_tokenizers, trainers
from transformers import Qwen2Tokenizer
from words import KNOWN, LOOKALIKES

VOCABULARY = 2560
ADDED_TOKENS = "endoftext im_start im_end vision_start vision_end image_pad video_pad".split()
MARKERS = "<d> </d> <|cutoff|> <|lyrics_start|> <|lyrics_end|> <|caption_start|> <|caption_end|>".split()
SPACE = "Ġ"  # as a byte-level BPE writes it

Merge = tuple[str, str]


def spellings(words: Iterable[str]) -> list[str]:
    return [lead + form for word in words for form in (word, word.title()) for lead in ("", " ")]


def write_bpe(folder: Path, vocabulary: dict[str, int], merges: list[Merge]) -> None:
    (folder / "vocab.json").write_text(json.dumps(vocabulary, ensure_ascii=False), encoding="utf-8")
    (folder / "merges.txt").write_text("".join(f"{a} {b}\n" for a, b in merges), encoding="utf-8")


def write_tokenizer(folder: Path, seed: int) -> None:
    """A byte-level BPE in which each word of the grammar is one token, capitalised or not."""
    grammar = Grammar((a + b for a in "bcdfghklmnprstvw" for b in "aeiou"), seed)
    words = [*KNOWN, *THINGS, *TRAVEL, *FLAVOUR, *GLUE]
    corpus = spellings(words) * 60
    corpus += [grammar.prompt(8, number % 10 == 0, number % 3 == 0)[0] for number in range(3000)]
    backend, alphabet = Qwen2Tokenizer().backend_tokenizer, pre_tokenizers.ByteLevel.alphabet()
    size = VOCABULARY - len(ADDED_TOKENS) - len(MARKERS)
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
    backend.train_from_iterator(corpus, trainer)
    merges = json.loads(backend.to_str())["model"]["merges"]
    vocabulary = {token: index for index, token in enumerate(dict.fromkeys([*sorted(alphabet), *map("".join, merges)]))}
    added = {index: {"content": f"<|{name}|>"} for index, name in enumerate(ADDED_TOKENS, len(vocabulary))}
    config = {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": added, "additional_special_tokens": MARKERS}
    folder.mkdir(parents=True)
    write_bpe(folder, vocabulary, merges)
    (folder / "tokenizer_config.json").write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")


def merge_that_hides(pieces: list[str]) -> Merge | None:
    for index, piece in enumerate(pieces):
        if piece.lstrip(SPACE).lower() in KNOWN:
            return (pieces[index - 1], piece) if index else (piece, pieces[1])
    return None


def phrase_tokens(folder: Path) -> set[str]:
    """Those of the grammar's own phrases, which the model has seen far more often than any filler."""
    tokenizer, grammar = Qwen2Tokenizer.from_pretrained(folder), Grammar(["a"], seed=0)
    return {token for number in range(1000) for token in tokenizer.tokenize(grammar.prompt(0, True, number < 500)[0])}


def rarest_spare(merges: list[Merge], kept: set[str]) -> Merge:
    """The last merge that no other builds on, and whose token means nothing to the model."""
    used = kept | {part for merge in merges for part in merge}
    return next(
        (a, b) for a, b in reversed(merges) if a + b not in used and not any(w in (a + b).lower() for w in KNOWN)
    )


def hide_lookalikes(folder: Path) -> None:
    """Keeps the model from finding "peaks" in "speaks", by merging each such piece with its neighbour.

    The new token takes the number of a meaningless one, so trained embeddings stay right.
    """
    vocabulary, merges = models.BPE.read_file(str(folder / "vocab.json"), str(folder / "merges.txt"))
    words, kept = [spelling.replace(" ", SPACE) for spelling in spellings(LOOKALIKES)], phrase_tokens(folder)
    while True:
        bpe = models.BPE(vocabulary, merges)
        needed = (merge_that_hides([token.value for token in bpe.tokenize(word)]) for word in words)
        if not (merge := next(filter(None, needed), None)):
            break
        merges.append(merge)
        if "".join(merge) not in vocabulary:
            merges.remove(spare := rarest_spare(merges, kept))
            vocabulary["".join(merge)] = vocabulary.pop("".join(spare))
    write_bpe(folder, dict(sorted(vocabulary.items(), key=lambda entry: entry[1])), merges)
