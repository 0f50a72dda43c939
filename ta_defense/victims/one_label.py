"""A multi-label victim is attacked on one label, as a victim of two classes."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from ta_defense.data.examples import ModelInput
from ta_defense.data.label_matching import two_classes
from ta_defense.data.label_views import label_index
from ta_defense.models.label_thresholds import checked_thresholds, two_logits
from ta_defense.support.digests import digest_of
from ta_defense.victims.base import Victim
from ta_defense.victims.decisions import HighestScore, OwnThreshold
from ta_defense.victims.outputs import Outputs


def label_digest(files: str, label: str, threshold: float) -> str:
    """Digest one label of the model whose own digest is `files`."""
    return digest_of(files, label, threshold)


class OneLabel(Victim):
    """This victim's classes are `not LABEL` and `LABEL`. The other labels' scores play no part."""

    def __init__(self, whole: Victim, label: str | None, name: str) -> None:
        self.whole, self._index = whole, label_index(label, whole.labels, name)
        self.label = whole.labels[self._index]
        self.labels = two_classes(self.label)
        self.traits = replace(whole.traits, multi_label=False)
        self.precision, self.model, self.tokenizer = whole.precision, whole.model, whole.tokenizer
        self.own_threshold = checked_thresholds(whole.thresholds, whole.labels)[self.label]
        gives_labels = self.traits.outputs == Outputs.LABELS
        self.decision = HighestScore() if gives_labels else OwnThreshold(self.own_threshold)
        if whole.differentiable:
            from ta_defense.wrappers.one_label import OneLabelWrapper  # It imports TextAttack.

            self.differentiable = OneLabelWrapper(whole.differentiable.predictor, self.label)

    def scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return self._two_scores(self.whole.rows(texts))

    def verdict_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return self._two_scores(self.whole.verdict_scores(texts))

    def search_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return self._two_scores(self.whole.search_scores(texts))

    def search_logits(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return two_logits(self.whole.search_logits(texts)[:, self._index])

    def input_keys(self, texts: Sequence[ModelInput]) -> Sequence[Hashable]:
        return self.whole.input_keys(texts)

    def word_vectors(self, words: Sequence[str]) -> np.ndarray | None:
        return self.whole.word_vectors(words)

    def _two_scores(self, rows: np.ndarray) -> np.ndarray:
        own = rows[:, self._index]
        if self.traits.outputs == Outputs.LOGITS:
            return two_logits(own)
        return np.stack([1 - own, own], axis=1)
