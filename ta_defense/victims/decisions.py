"""A decision turns a victim's scores into predictions, and says when an attack has changed one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ta_defense.support.errors import InputError
from ta_defense.victims.outputs import Outputs, as_logits


class Decision:
    """A decision is a frozen dataclass, so that a worker knows a victim that it has loaded."""

    threshold: float | None = None
    margin: float | None = None
    score_shift: float | None = None

    def adjusted(self, rows: np.ndarray, outputs: Outputs | None) -> np.ndarray:
        """Return scores whose highest is the decided class, since searches assume that."""
        return rows

    def predictions(self, rows: np.ndarray, outputs: Outputs | None) -> list[int | float]:
        return self.adjusted(rows, outputs).argmax(1).tolist()

    def vote(self, predictions: Sequence[int | float]) -> int | float:
        """Combine several draws of a randomised victim into one prediction."""
        return int(np.bincount(np.array(predictions, dtype=int)).argmax())

    def differs(self, before: float, after: float) -> bool:
        return after != before


@dataclass(frozen=True)
class HighestScore(Decision):
    """The prediction is the index of the class with the highest score."""


@dataclass(frozen=True)
class Threshold(Decision):
    """The second of two classes is predicted where its probability reaches `probability`."""

    probability: float

    def __post_init__(self) -> None:
        if not 0 < self.probability < 1:
            raise InputError("A threshold is a probability between 0 and 1, such as 0.8.")
        object.__setattr__(self, "threshold", self.probability)

    def adjusted(self, rows: np.ndarray, outputs: Outputs | None) -> np.ndarray:
        # A probability at the threshold itself, even in float32, goes to the second class.
        shift = 1e-6 - math.log(self.probability / (1 - self.probability))
        return as_logits(rows.astype(np.float64), outputs) + np.array([0, shift])


@dataclass(frozen=True)
class OwnThreshold(Threshold):
    """This threshold is a part of a multi-label model, and no choice of the evaluation's."""


@dataclass(frozen=True)
class Flagging(Decision):
    """The class `flagged` is predicted where its logit leads all the others by more than `margin`.

    Unlike a probability, a margin keeps its digits where a model's outputs are saturated.
    """

    flagged: int
    margin: float = 0.0

    def adjusted(self, rows: np.ndarray, outputs: Outputs | None) -> np.ndarray:
        shifts = self.margin * (np.arange(rows.shape[1]) == self.flagged)
        return as_logits(rows.astype(np.float64), outputs) - shifts


@dataclass(frozen=True)
class ScoreShift(Decision):
    """A regression model predicts its score. An attack must move it by more than `score_shift`."""

    score_shift: float = math.inf

    def predictions(self, rows: np.ndarray, outputs: Outputs | None) -> list[int | float]:
        return rows[:, 0].tolist()

    def vote(self, predictions: Sequence[int | float]) -> float:
        return float(np.median(predictions))

    def differs(self, before: float, after: float) -> bool:
        return abs(after - before) > self.score_shift
