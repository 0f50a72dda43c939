"""An oracle answers one stage's questions about one example, within a budget of queries."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ta_defense.data.examples import Example, ModelInput
from ta_defense.victims.base import Victim
from ta_defense.victims.outputs import Outputs

Margins = Callable[[np.ndarray], np.ndarray]
"""A function from rows of logits to margins, which are negative where the victim is wrong."""


class Oracle:
    """Texts that are one input to the victim are asked about, and counted, once."""

    def __init__(self, victim: Victim, example: Example, margins: Margins, budget: int) -> None:
        self._victim, self._example = victim, example
        self._margins_of, self.budget = margins, budget
        # The keys are the inputs' hashes, so that thousands of long texts are not held in memory.
        self._known: dict[int, float] = {}
        self._judged: set[ModelInput] = set()
        self.found: ModelInput | None = None
        """The text that broke the victim."""
        self.lowest = math.inf
        """The lowest margin among the texts that were judged."""

    @property
    def queries(self) -> int:
        return len(self._known)

    @property
    def is_done(self) -> bool:
        return self.found is not None or self.queries >= self.budget

    def margins(self, texts: Sequence[ModelInput]) -> list[float]:
        """Return each text's margin. Once the budget is spent, a new text's is infinite."""
        keys = list(map(hash, self._victim.input_keys(texts)))
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._known}
        if asked := list(new)[: self.budget - self.queries]:
            logits = self._victim.search_logits([new[key] for key in asked])
            margins = self._margins_of(self._victim.decision.adjusted(logits, Outputs.LOGITS))
            self._known.update(zip(asked, margins.tolist(), strict=True))
        return [self._known.get(key, math.inf) for key in keys]

    def distinct(self, texts: Sequence[ModelInput]) -> list[int]:
        """Return the index of the first text of each group that is one input to the victim."""
        firsts: dict[object, int] = {}
        for index, key in enumerate(self._victim.input_keys(texts)):
            firsts.setdefault(key, index)
        return list(firsts.values())

    def is_flat(self) -> bool:
        """Return whether most inputs so far have shared their margin with another."""
        return self.queries > 8 and len(set(self._known.values())) < self.queries / 2

    def judge(self, text: ModelInput) -> None:
        """Put a text that the attack could have made to the verdict, if it seems to break."""
        if self.found is not None:
            return
        (margin,) = self.margins([text])
        self.lowest = min(self.lowest, margin)
        if margin < 0 and text not in self._judged:
            self._judged.add(text)
            if is_fooled(self._victim, self._example, text):
                self.found = text


def is_fooled(victim: Victim, example: Example, text: ModelInput) -> bool:
    """Give the verdict on a text that a search takes for a success."""
    if not victim.labels:
        return victim.decision.differs(victim.prediction(example.input), victim.prediction(text))
    # Among a thousand texts near the boundary, one majority of draws would go wrong by luck.
    verdicts = 2 if victim.traits.randomised else 1
    return all(victim.prediction(text) != example.label for _ in range(verdicts))


def margin_of(logits: np.ndarray, label: int) -> np.ndarray:
    """Return the label's logit less the highest other one, for one row of logits or for each."""
    return logits[..., label] - np.delete(logits, label, axis=-1).max(-1)


def class_margins(label: int) -> Margins:
    """Return the label's margins. One is negative also where the label loses a tie."""

    def margins(logits: np.ndarray) -> np.ndarray:
        gaps = margin_of(logits, label)
        lost_a_tie = (gaps == 0) & (logits.argmax(1) != label)
        return np.where(lost_a_tie, -np.finfo(float).tiny, gaps)

    return margins


def score_margins(start: float, shift: float) -> Margins:
    """The margin is how far a score still has to go to move by `shift`, which may be negative."""
    return lambda scores: abs(shift) - math.copysign(1, shift) * (scores[:, 0] - start)
