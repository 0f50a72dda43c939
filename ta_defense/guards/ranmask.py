"""RanMASK (Zeng et al., Computational Linguistics 2023) masks random words of each text."""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

import numpy as np
from pydantic import BaseModel, Field

from ta_defense.data.examples import ModelInput, model_input, sides_of
from ta_defense.guards.base import Classify, Guard, GuardContext, rewrite_inputs

EVEN_MASKINGS = 16
"""How many fixed maskings stand for the mean of all random ones."""


class MaskingSettings(BaseModel):
    """The guard and the defense that brings it share these settings."""

    share: float = Field(default=0.3, gt=0, lt=1)
    """The share of a text's words that are masked."""
    copies: int = Field(default=16, ge=1, le=1000)
    """How many maskings are averaged for one prediction. The paper has 100."""


class RandomMasking(MaskingSettings, Guard):
    """This guard predicts from the mean logits of several randomly masked copies of a text."""

    name: ClassVar[str] = "ranmask"
    randomised: ClassVar[bool] = True

    def rewrite(self, text: str, context: GuardContext) -> str:
        words = text.split()
        places = context.random.permutation(len(words))[: _count_masked(len(words), self.share)]
        return _with_masks(words, places, context)

    def logits(
        self, inputs: Sequence[ModelInput], classify: Classify, context: GuardContext
    ) -> np.ndarray:
        copies = [each for each in inputs for _ in range(self.copies)]
        logits = classify(rewrite_inputs([self], copies, context))
        return logits.reshape(len(inputs), self.copies, -1).mean(1)

    def mean_logits(
        self, inputs: Sequence[ModelInput], classify: Classify, context: GuardContext
    ) -> np.ndarray:
        copies = [copy for each in inputs for copy in self.even_maskings(each, context)]
        return classify(copies).reshape(len(inputs), EVEN_MASKINGS, -1).mean(1)

    def even_maskings(self, text: ModelInput, context: GuardContext) -> list[ModelInput]:
        """Return fixed maskings that hide each word equally often, so a few stand for many."""
        sides = []
        for index, side in enumerate(sides_of(text)):
            words = side.split()
            maskings = _even_places(len(words), self.share, seed=index)
            sides.append([_with_masks(words, places, context) for places in maskings])
        return [model_input(texts) for texts in zip(*sides, strict=True)]


@lru_cache(1024)
def _even_places(words: int, share: float, seed: int) -> list[np.ndarray]:
    random, times_masked = np.random.default_rng(seed), np.zeros(words)
    maskings = []
    for _ in range(EVEN_MASKINGS):
        places = np.argsort(times_masked + random.random(words))[: _count_masked(words, share)]
        times_masked[places] += 1
        maskings.append(places)
    return maskings


def _count_masked(words: int, share: float) -> int:
    """Count the words to mask in a text of this length. One word is always left."""
    return min(round(share * words), max(words - 1, 0))


def _with_masks(words: list[str], places: np.ndarray, context: GuardContext) -> str:
    tokenizer = context.tokenizer
    mask = "[UNK]" if tokenizer is None else tokenizer.mask_token or tokenizer.unk_token
    masked = words.copy()
    for index in places.tolist():
        masked[index] = mask
    return " ".join(masked)
