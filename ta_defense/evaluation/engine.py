"""TextAttack's own attacks on many examples at once, each with a verdict in float32."""

from collections import OrderedDict, defaultdict
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import torch
from textattack import Attack
from textattack.attack_results import SkippedAttackResult, SuccessfulAttackResult
from textattack.models.wrappers import ModelWrapper
from textattack.shared import AttackedText, utils

from ta_defense.attacks import attack_settings, build_attack
from ta_defense.attacks.options import default_score_shift
from ta_defense.attacks.word_cache import caching_words
from ta_defense.data.examples import Dataset, Example
from ta_defense.evaluation.outcomes import Outcome, share_changed
from ta_defense.evaluation.seeding import example_seed, seeded
from ta_defense.evaluation.victims import Victim
from ta_defense.patching import replaced
from ta_defense.scheduler import interleaved
from ta_defense.wrappers.datasets import column_names

# Enough to fill a batch. More would only hold more memory, and lose more to an interruption.
_IN_FLIGHT = {"cpu": 24, "cuda": 128}
# Each candidate of a search is a copy of the text, and it keeps them all until it ends.
_CHARACTERS_IN_FLIGHT = 250


@dataclass(frozen=True)
class Attacks:
    """Which attacks to run, and how."""

    names: Sequence[str]
    resources: str
    device: torch.device
    perturb: str | None
    score_shift: float | None

    def fitted_to(self, dataset: Dataset) -> Self:
        """With `perturb` set for pairs alone, and `score_shift` for regression alone."""
        shift = None
        if dataset.task == "regression":
            scores = [row.label for rows in dataset.splits.values() for row in rows]
            shift = self.score_shift or default_score_shift(scores)
        perturb = self.perturb if len(dataset.text_columns) == 2 else None
        return replace(self, perturb=perturb, score_shift=shift)

    def build(self, name: str, wrapper: ModelWrapper) -> Attack:
        return build_attack(
            name,
            wrapper,
            self.resources,
            perturb=self.perturb or "both",
            score_shift=self.score_shift,
        )

    def settings(self, name: str) -> dict[str, str | float]:
        chosen = {"perturb": self.perturb, "score_shift": self.score_shift}
        return attack_settings(name, self.resources) | {k: v for k, v in chosen.items() if v}


def attack_examples(
    attacks: Attacks,
    name: str,
    victim: Victim,
    examples: Sequence[Example],
    seed: int,
    in_flight: int | None = None,
) -> Generator[Outcome, None, None]:
    """Each example's outcome as it ends. An error on one example is that example's outcome."""
    with seeded(0), replaced(utils, "device", attacks.device), caching_words():
        searcher = _Searcher(attacks, name, victim)
        works = (partial(searcher.attack, e, example_seed(seed, name, e.id)) for e in examples)
        yield from interleaved(works, in_flight or _in_flight(victim, attacks.device, examples))


def _in_flight(victim: Victim, device: torch.device, examples: Sequence[Example]) -> int:
    """A user's wrapper may be randomised or keep state, so it sees one search at a time."""
    if not victim.is_ours:
        return 1
    most = _IN_FLIGHT.get(device.type, _IN_FLIGHT["cpu"])
    characters = sum(len(text) for example in examples for text in example.texts)
    return max(2, min(most, most * _CHARACTERS_IN_FLIGHT * len(examples) // max(characters, 1)))


class _Searcher:
    """An `Attack` holds the state of one search, so each example in flight borrows its own."""

    def __init__(self, attacks: Attacks, name: str, victim: Victim) -> None:
        self._build, self._victim = partial(attacks.build, name), victim
        self._idle: defaultdict[int, list[Attack]] = defaultdict(list)
        # An attack that cannot be built is no example's fault, so it raises here.
        self._idle[id(victim.searched)].append(self._build(victim.searched))

    def attack(self, example: Example, seed: int) -> Outcome:
        victim, before = self._victim, None
        try:
            utils.set_seed(seed)
            before = victim.prediction(example.input)
            if victim.labels and before != example.label:
                return Outcome(example, "misclassified", before)
            outcome = self._search(victim.searched, example, before, seed)
            in_float32 = "survived" if outcome.after == before else "broken"
            if victim.searched is not victim.wrapper and outcome.verdict != in_float32:
                return self._search(victim.wrapper, example, before, seed)
            return outcome
        except Exception as error:
            return Outcome(example, "error", before, error=f"{type(error).__name__}: {error}")

    def _search(
        self, wrapper: ModelWrapper, example: Example, before: int | float, seed: int
    ) -> Outcome:
        original = AttackedText(
            OrderedDict(zip(column_names(example.texts), example.texts, strict=True))
        )
        idle = self._idle[id(wrapper)]
        attack = idle.pop() if idle else self._build(wrapper)
        try:
            utils.set_seed(seed)
            result = attack.attack(original, example.label)
        finally:
            attack.clear_cache()
            idle.append(attack)
        if isinstance(result, SkippedAttackResult):  # A randomised model, wrong on a second draw.
            return Outcome(example, "misclassified", result.original_result.output)
        final = result.perturbed_result.attacked_text
        broken, texts = isinstance(result, SuccessfulAttackResult), final.tokenizer_input
        return Outcome(
            example,
            "broken" if broken else "survived",
            before,
            self._victim.prediction(texts),
            perturbed=(texts,) if isinstance(texts, str) else texts,
            queries=result.num_queries,
            words_changed=share_changed(original.words, final.words) if broken else None,
        )
