"""A victim is anything that can be attacked."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ta_defense.data.examples import ModelInput
from ta_defense.guards.base import MEAN_DRAWS
from ta_defense.support.budget import charge
from ta_defense.support.errors import InputError, unknown
from ta_defense.victims.decisions import Decision, HighestScore
from ta_defense.victims.outputs import Outputs, as_logits, as_rows

if TYPE_CHECKING:
    from ta_defense.certificates.word_sums import WordSums
    from ta_defense.wrappers.classifier import ClassifierWrapper

SEARCH_DRAWS = MEAN_DRAWS
"""How many draws of a randomised victim are averaged to guide a search."""
VERDICT_DRAWS = 25
"""How many draws of a randomised victim vote on a verdict."""


@dataclass(frozen=True)
class Traits:
    """The traits are all that the rest of the package knows of how a victim behaves."""

    outputs: Outputs | None = None
    """`logits`, `probabilities` or `labels`. If it is not stated, it is found by asking."""
    randomised: bool = False
    """The same text may get other scores next time."""
    batchable: bool | None = None
    """A text's scores do not depend on the other texts in the call, nor on earlier calls.

    If it is not stated, it is found by asking.
    """
    transparent: bool = False
    """The package runs all of the victim itself, so its traits are known and not just claimed.

    Its files then identify it, and its logits are a network's own. It stops at its token limit,
    unless it `reads_all`.
    """
    reads_all: bool = False
    """Any part of a text can change the answer, however long the text is."""
    cheap: bool = False
    """A query costs less than an attack's check of meaning, which takes a few milliseconds."""
    remote: bool = False
    """A server answers. Its queries may be paid for, and may fail or be refused."""
    multi_label: bool | None = None
    """Each score stands alone, so that a text can have several labels, or none.

    If it is not stated, it holds for scores between 0 and 1 that do not add up to 1.
    """

    def __post_init__(self) -> None:
        if self.outputs is not None and self.outputs not in list(Outputs):
            raise unknown("kind of outputs", str(self.outputs), Outputs)


class Victim(ABC):
    """A victim gives scores for texts. A subclass implements `scores`, and states the rest."""

    labels: Sequence[str] = ()
    """The names of the classes, in the order of the scores. A regression model has none."""
    labels_by_place = False
    """Whether the names were listed apart from the scores, so that their order may be wrong."""
    traits = Traits()
    decision: Decision = HighestScore()
    thresholds: Mapping[str, float] = {}
    """The probability from which a multi-label victim gives each label, where it is not 0.5."""
    precision = "as given"
    """The number format in which `search_scores` is computed."""
    model: Any = None
    """The object that holds the weights, where it can be seen."""
    tokenizer: Any = None
    differentiable: "ClassifierWrapper | None" = None
    """A wrapper that gives the victim's gradients, where it has them."""
    word_sums: "WordSums | None" = None
    """The sums that bound a certified victim's logits."""

    @abstractmethod
    def scores(self, texts: Sequence[ModelInput]) -> Any:
        """Return a row of scores for each text or pair, as a list, an array or a tensor."""

    def charge_queries(self, count: int) -> None:
        """Count queries that `scores` is about to repeat, such as retries, against `--max-queries`.

        The texts that `scores` is given are counted already. If the budget is spent, this raises.
        """
        charge(count)

    def verdict_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        """Return the scores that a verdict rests on. A text that is given twice is asked twice."""
        return self.rows(texts)

    def search_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        """Return the scores that an attack follows. They may be rougher than `scores`."""
        return self.rows(texts)

    def search_logits(self, texts: Sequence[ModelInput]) -> np.ndarray:
        """Return the logits that the audit follows. A randomised victim gives their mean."""
        draws = SEARCH_DRAWS if self.traits.randomised else 1
        rows = np.stack([self.rows(texts) for _ in range(draws)], 1)
        return as_logits(rows, self.traits.outputs, self.traits.multi_label).mean(1)

    def input_keys(self, texts: Sequence[ModelInput]) -> Sequence[Hashable]:
        """Return a key for each text, such that texts with the same key get the same scores."""
        return texts

    def word_vectors(self, words: Sequence[str]) -> np.ndarray | None:
        """Return a row for each word, alike for words that the victim reads alike, if known."""
        return None

    @property
    def is_reduced(self) -> bool:
        """Whether searches run in less than float32."""
        return self.precision in ("bf16", "int8")

    def in_float32(self) -> Self:
        """Return the victim with no reduced precision in its searches."""
        return self

    def deciding(self, decision: Decision) -> Self:
        """Return the same victim with another decision."""
        if decision.threshold is not None and len(self.labels) != 2:
            raise InputError("--threshold is for a model of two classes. Leave it out.")
        if decision.threshold is not None and self.traits.outputs == Outputs.LABELS:
            raise InputError("--threshold needs scores, but this model gives labels. Leave it out.")
        victim = copy.copy(self)
        victim.decision = decision
        return victim

    def rows(self, texts: Sequence[ModelInput]) -> np.ndarray:
        """Return `scores` as a checked float64 array."""
        return as_rows(self.scores(list(texts)), len(texts))

    def predictions(self, texts: Sequence[ModelInput]) -> list[int | float]:
        """Return each text's class index, or its score in regression, from one draw."""
        return self.decision.predictions(self.rows(texts), self.traits.outputs)

    def prediction(self, text: ModelInput) -> int | float:
        """Return the prediction that a verdict rests on. A randomised victim's is a vote."""
        if not self.traits.randomised:
            # Randomness may show only near the boundary, so a second look checks the claim.
            count = 1 if self.traits.transparent else 2
        elif self.labels:
            count = VERDICT_DRAWS // 2 + 1  # A unanimous majority needs no more votes.
        else:
            count = VERDICT_DRAWS
        votes = self._draws(text, count)
        if self.labels and len(set(votes)) > 1:
            votes += self._draws(text, VERDICT_DRAWS - count)
        return self.decision.vote(votes)

    def _draws(self, text: ModelInput, count: int) -> list[int | float]:
        # One that is not batchable may draw once for a whole call.
        calls = [[text] * count] if self.traits.batchable else [[text]] * count
        rows = np.concatenate([self.verdict_scores(texts) for texts in calls])
        return self.decision.predictions(rows, self.traits.outputs)
