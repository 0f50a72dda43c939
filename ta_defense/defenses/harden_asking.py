"""`harden` asks a transformer about its stand-ins, since its gradient misjudges them.

Trained on either guess alone, the model learns to mislead that guess. So it is shown both
copies, and trains on the worse.
"""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from ta_defense.data.examples import ModelInput
from ta_defense.defenses.base import Step
from ta_defense.defenses.harden_search import Offers, copies_with, places_of
from ta_defense.models.interface import evaluating, tokenize

_STEPS_AN_ANSWER_IS_KEPT = 20
_WORDS_AT_ONCE = 128
_COPIES_AT_ONCE = 8
_LARGER_ON_A_GPU = 4


class LoneAnswers:
    """This class remembers the model's recent answers to words that stand alone."""

    def __init__(self) -> None:
        self._answers: dict[str, tuple[int, np.ndarray]] = {}
        self._steps = 0

    def worst_copies(self, step: Step, offers: Offers, share: float) -> list[ModelInput]:
        """Return each input with the stand-ins that, alone, speak least for its class."""
        places, targets = places_of(step, offers), step.targets.tolist()
        words = ((word.text, *offered.values()) for _, word, offered in places)
        self._ask(step, chain.from_iterable(words))
        harms = []
        for row, word, offered in places:
            texts = (word.text, *offered.values())
            support = np.array([self._answers[text][1][targets[row]] for text in texts])
            harms.append(support[0] - support[1:])
        return copies_with(step, places, harms, share)

    def forget(self) -> None:
        """Drop every answer, so that a resumed training goes as an unbroken one."""
        self._answers.clear()

    def next_step(self) -> None:
        """Drop the answers that the weights have outgrown."""
        self._steps += 1
        oldest = self._steps - _STEPS_AN_ANSWER_IS_KEPT
        self._answers = {text: kept for text, kept in self._answers.items() if kept[0] >= oldest}

    def _ask(self, step: Step, words: Iterable[str]) -> None:
        new = [word for word in dict.fromkeys(words) if word not in self._answers]
        if not new:
            return
        answers = _log_chances(step, new, _WORDS_AT_ONCE).cpu().numpy()
        for word, answer in zip(new, answers, strict=True):
            self._answers[word] = self._steps, answer


def worse_of(
    step: Step, first: Sequence[ModelInput], second: Sequence[ModelInput], rows: Iterable[int]
) -> list[ModelInput]:
    """Return, for each of `rows`, the copy that gives its class the lower probability."""
    copies = list(first)
    if differing := [row for row in rows if first[row] != second[row]]:
        both = [each[row] for each in (first, second) for row in differing]
        targets = step.targets[differing * 2, None]
        of_first, of_second = _log_chances(step, both, _COPIES_AT_ONCE).gather(1, targets).chunk(2)
        for row, is_worse in zip(differing, of_second < of_first, strict=True):
            if is_worse:
                copies[row] = second[row]
    return copies


def logits_by_length(
    step: Step, inputs: Sequence[ModelInput], at_once: int = _COPIES_AT_ONCE
) -> Tensor:
    """Return the model's logits, from batches of like length.

    Typos split words into many tokens, so one batch of copies would be half padding.
    """
    if step.model.device.type != "cpu":
        at_once *= _LARGER_ON_A_GPU
    order = np.argsort([len(ids) for ids in tokenize(step.tokenizer, inputs)["input_ids"]])
    parts = [order[start : start + at_once] for start in range(0, len(order), at_once)]
    logits = [step.model(**step.encode([inputs[row] for row in part])).logits for part in parts]
    return torch.cat(logits)[order.argsort()]


@torch.no_grad()
def _log_chances(step: Step, inputs: Sequence[ModelInput], at_once: int) -> Tensor:
    with evaluating(step.model):
        return logits_by_length(step, inputs, at_once).float().log_softmax(1)
