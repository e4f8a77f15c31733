"""Trains the DiT and the token embeddings."""

from __future__ import annotations

from functools import partial

from examples import random_prompts
from fit import Drill, Stage, fit
from latents import VideoBasis
from lessons import Lesson
from machine import DEVICE
from optimiser import Optimiser
from student import Student
from syllabus import SUBJECTS
from transformers import Qwen2Tokenizer

BATCHES_A_SHARE = 13  # of examples in stock, about 23 GB in all


def train_dit(stage: Stage) -> None:
    tokenizer, basis = Qwen2Tokenizer.from_pretrained(stage.work / "tokenizer"), VideoBasis(stage.work)
    student = Student()
    student.initialise(tokenizer)
    stage.restore(student.to(DEVICE))
    prompts = [random_prompts(tokenizer, referenced) for referenced in (False, True)]
    stage.log("prompts written")
    drills = []
    for name, topics in SUBJECTS.items():
        for topic in topics:
            wordings = prompts[bool(topic.request.reference)]
            lesson = Lesson(topic, tokenizer, wordings, basis, BATCHES_A_SHARE * (topic.share + 1))
            drills.append(Drill(name, partial(lesson.loss, student), topic.share))
    stage.log("clips drawn")
    matrices = [
        value
        for name, value in student.named_parameters()
        if value.ndim == 2 and "_blocks." in name and "adaln" not in name
    ]
    fit(stage, Optimiser(student, matrices, 0.008, 1.5e-3), drills)
