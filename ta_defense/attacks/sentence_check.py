"""Run TextAttack's sentence-similarity constraint on a shared encoder with a cache."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from textattack.constraints.semantics.sentence_encoders import SentenceEncoder
from textattack.shared import AttackedText

from ta_defense.resources.sentence_encoder import Encoder
from ta_defense.support.patching import replaced

# A rough angle between two sentences, in radians, is trusted to this. It is six times the standard
# deviation of the error in int8, and more in bfloat16.
_DOUBTFUL_ANGLE = 0.03


class SentenceCheck(SentenceEncoder):
    def __init__(self, encoder: Encoder, **settings: Any) -> None:
        super().__init__(**settings)
        self.model = encoder
        self.rough: Encoder | None = None
        """A quicker copy of the encoder. `model` scores again wherever its error could matter."""

    def encode(self, sentences: list[str]) -> np.ndarray:
        return self.model.encode(sentences)

    def _check_constraint_many(
        self, transformed_texts: list[AttackedText], reference_text: AttackedText
    ) -> Any:
        passed = super()._check_constraint_many(transformed_texts, reference_text)
        if self.rough:
            for text in filter(self._is_scored, passed):
                score = text.attack_attrs["similarity_score"]
                exact = partial(self._exact_score, reference_text, text)
                text.attack_attrs["similarity_score"] = _RoughScore(
                    score, self._doubt(score), exact
                )
        return passed

    def _score_list(
        self, starting_text: AttackedText, transformed_texts: list[AttackedText]
    ) -> torch.Tensor:
        scored = [row for row, text in enumerate(transformed_texts) if self._is_scored(text)]
        scores = torch.ones(len(transformed_texts))
        if self.rough:
            with replaced(self, "model", self.rough):
                rough = super()._score_list(starting_text, [transformed_texts[i] for i in scored])
            scores[scored] = rough
            clear = ((rough - self.threshold).abs() > self._doubt(self.threshold)).tolist()
            scored = [row for row, is_clear in zip(scored, clear, strict=True) if not is_clear]
        scores[scored] = super()._score_list(starting_text, [transformed_texts[i] for i in scored])
        return scores

    def _is_scored(self, text: AttackedText) -> bool:
        """Tell whether a text is worth encoding. TextAttack gives a short one a score of 1."""
        return not (self.skip_text_shorter_than_window and len(text.words) < self.window_size)

    def _exact_score(self, reference: AttackedText, text: AttackedText) -> float:
        return super()._score_list(reference, [text]).item()

    def _doubt(self, score: float) -> float:
        """Return how far a rough score of this size may be from the exact one."""
        if self.metric == "angular":
            return _DOUBTFUL_ANGLE / math.pi
        if self.metric == "cosine":
            return score - math.cos(math.acos(min(max(score, -1), 1)) + _DOUBTFUL_ANGLE)
        return math.inf


class _RoughScore(float):
    """This score is computed exactly when it is compared with one that is too close to tell apart.

    Of several candidates that succeed, TextAttack's greedy search returns the most similar.
    """

    doubt: float
    exact: Callable[[], float]

    def __new__(cls, score: float, doubt: float, exact: Callable[[], float]) -> Self:
        rough = super().__new__(cls, score)
        rough.doubt, rough.exact = doubt, exact
        return rough

    def __gt__(self, other: float) -> bool:
        return self._lead_over(other) > 0

    def __lt__(self, other: float) -> bool:
        return self._lead_over(other) < 0

    def __reduce__(self) -> tuple[Any, ...]:
        return float, (float(self),)

    def _lead_over(self, other: float) -> float:
        if abs(self - other) > 2 * self.doubt:
            return self - other
        return self.exact() - (other.exact() if isinstance(other, _RoughScore) else other)
