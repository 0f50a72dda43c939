"""Transforms and challenges ask a victim once about each text, and reuse its answers."""

import hashlib
import json
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ta_defense.data.examples import Texts, model_input
from ta_defense.evaluation.journal import Line
from ta_defense.evaluation.runner import JournalledStep, Runner
from ta_defense.speed.seeding import example_seed, seeded
from ta_defense.support.errors import row_error
from ta_defense.support.progress import say
from ta_defense.victims.base import Traits, Victim

_ANSWERS_ASKED_AGAIN = 32


@dataclass(frozen=True, slots=True)
class Answer:
    """A victim answers with a class index or a score, unless it raises an error."""

    prediction: int | float | None = None
    error: str | None = None


@dataclass(frozen=True)
class PredictionStep(JournalledStep[Texts, tuple[Texts, Answer]]):
    seed: int

    def run(
        self, items: Sequence[Texts], load_victim: Callable[[], Victim], device: torch.device
    ) -> Generator[tuple[Texts, Answer], None, None]:
        victim = load_victim()
        size = 1 if victim.traits.randomised else _batch_size(victim.traits)
        for start in range(0, len(items), size):
            rows = items[start : start + size]
            # A randomised victim's draws for a text are that text's own, whatever else is asked.
            with seeded(example_seed(self.seed, json.dumps(rows[0]), 0)):
                answers = _batch(victim, rows)
            yield from zip(rows, answers, strict=True)

    def failed(self, item: Texts, error: str) -> tuple[Texts, Answer]:
        return item, Answer(error=error)

    def largest_shard(self, traits: Traits) -> int:
        return _batch_size(traits)

    def line(self, result: tuple[Texts, Answer]) -> Line:
        texts, answer = result
        return {"perturbed": texts, "prediction_after": answer.prediction, "error": answer.error}


class Answers:
    """This holds a victim's answers, so each is asked for once, however many checks need it."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._step = runner, PredictionStep(runner.job.sample.seed)
        self.key = runner.key("answers", self._step.seed)
        # The keys are the texts' hashes, so that a long log is not held in memory.
        self._logged = {_hash(texts): answer for texts, answer in self._reusable()}
        self._known: dict[bytes, Answer] = {}

    def to(self, rows: Sequence[Texts]) -> list[Answer]:
        hashes = {texts: _hash(texts) for texts in rows}
        new = [texts for texts, each in hashes.items() if each not in self._known]
        left = [texts for texts in new if hashes[texts] not in self._logged]
        for each in (hashes[texts] for texts in new):
            if each in self._logged:
                self._known[each] = self._logged.pop(each)
        results = self._runner.run(self._step, left, self.key)
        self._known.update((_hash(texts), answer) for texts, answer in results)
        return [self._known[hashes[texts]] for texts in rows]

    def _reusable(self) -> Iterable[tuple[Texts, Answer]]:
        journal, job = self._runner.journal, self._runner.job
        if job.victim.traits.transparent:
            return _logged(journal.earlier(self.key))
        # The victim may have changed unseen, and asking it again is as dear as the work itself.
        # So only an interrupted evaluation's answers are reused, if a spread of them still hold.
        logged = list(_logged(journal.interrupted(self.key)))
        some = dict(logged[:: len(logged) // _ANSWERS_ASKED_AGAIN + 1])
        again = dict(self._step.run(list(some), lambda: job.victim, job.device))
        if all(_agree(some[texts], again[texts]) for texts in some):
            return logged
        say(f"{job.model.name} no longer gives its {len(logged):,} logged answers.")
        return []


def _logged(lines: Iterable[Line]) -> Iterator[tuple[Texts, Answer]]:
    for line in lines:
        yield tuple(line["perturbed"]), Answer(line["prediction_after"])
        if line.get("original"):
            yield tuple(line["original"]), Answer(line["prediction_before"])


def _agree(first: Answer, second: Answer) -> bool:
    if first.prediction is None or second.prediction is None:
        return False
    return bool(np.isclose(first.prediction, second.prediction, rtol=1e-5, atol=1e-7))


def _batch_size(traits: Traits) -> int:
    return 512 if traits.batchable else 16


def _batch(victim: Victim, rows: Sequence[Texts]) -> list[Answer]:
    """Answer a batch. If that fails, ask about each text alone, so that one spoils no other."""
    try:
        return list(map(Answer, victim.predictions([model_input(texts) for texts in rows])))
    except Exception as error:
        description = row_error(error)
        if len(rows) == 1:
            return [Answer(error=description)]
        return [answer for texts in rows for answer in _batch(victim, [texts])]


def _hash(texts: Texts) -> bytes:
    return hashlib.blake2b(json.dumps(texts).encode(), digest_size=16).digest()
