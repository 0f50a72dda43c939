"""Word sums give each class a score that is a sum over words, so that its worst case is known.

docs/methods/certified.md has the claim and its proof.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from ta_defense.certificates.lexicon import Lexicon
from ta_defense.certificates.reach import Changes, reach_of
from ta_defense.certificates.words import has_chinese, words_of

UNIT = 1024
"""A score is a whole number of these parts of a logit, so that no sum is ever rounded."""

_MOST_REMEMBERED = 200_000


class WordSums:
    """This is the part of a certified model that the certificate is about.

    Args:
        scores: whole numbers (entries, classes).
        bias: a whole number for each class, which its sum starts from.
    """

    def __init__(
        self, lexicon: Lexicon, changes: Changes, scores: np.ndarray, bias: np.ndarray
    ) -> None:
        self.lexicon, self.changes = lexicon, changes
        self.scores, self.bias = scores.astype(np.int64), bias.astype(np.int64)
        self._entries: dict[str, int] = {}
        self._reaches: dict[str, list[int] | None] = {}

    def sums(self, texts: Sequence[str]) -> np.ndarray:
        """Return each class's sum (texts, classes), in logits."""
        split = [words_of(text) for text in texts]
        known = self._entries if len(self._entries) < _MOST_REMEMBERED else {}
        new = list(set().union(*split).difference(known))
        known.update(zip(new, self.lexicon.entries(new).tolist(), strict=True))
        self._entries = known
        sums = np.empty((len(texts), len(self.bias)), dtype=np.int64)
        for row, words in enumerate(split):
            entries = [known[word] for word in words]
            if not self.changes.counts_repeats:
                entries = list(set(entries))
            sums[row] = self.scores[entries].sum(0)
        return (sums + self.bias) / UNIT

    def least_leads(self, texts: Sequence[str], labels: Sequence[int]) -> np.ndarray:
        """Bound how far each text's label leads each class (texts, classes), under any change.

        The label's own column is infinite. The others are minus infinity if there is no bound.
        """
        own, leads = self.worst_sums(texts, labels)
        # The network's term is at most 0, so a rival's logit is at most its sum or 0.
        leads = np.minimum(own[:, None], leads)
        leads[np.arange(len(texts)), list(labels)] = np.inf
        return leads

    def worst_sums(
        self, texts: Sequence[str], labels: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Bound the label's sum (texts,), and its lead over each other sum (texts, classes)."""
        split = [words_of(text) for text in texts]
        known = self._reaches if len(self._reaches) < _MOST_REMEMBERED else {}
        new = list(set().union(*split).difference(known))
        known.update(zip(new, reach_of(new, self.lexicon, self.changes), strict=True))
        self._reaches = known
        worst = np.full((len(texts), len(self.bias)), -np.inf)
        for row, (text, words, label) in enumerate(zip(texts, split, labels, strict=True)):
            reaches = [reach for word in words if (reach := known[word]) is not None]
            if len(reaches) == len(words) and not has_chinese(text):
                worst[row] = self._worst(reaches, label) / UNIT
        rows, columns = np.arange(len(texts)), list(labels)
        own = worst[rows, columns]
        worst[rows, columns] = np.inf
        return own, worst

    def _worst(self, reaches: list[list[int]], label: int) -> np.ndarray:
        """Return the least that each of `_gains` can add up to, over words with these reaches."""
        if not self.changes.counts_repeats:
            reaches = [[entry] for entry in {reach[0] for reach in reaches}]
        gains = _gains(self.scores[[entry for reach in reaches for entry in reach]], label)
        if reaches:
            gains = np.minimum.reduceat(gains, np.cumsum([0, *map(len, reaches[:-1])]))
        worst = _gains(self.bias[None], label)[0] + gains.sum(0)
        if free := self.changes.any_words:
            removed = np.sort(gains.clip(min=0), axis=0)[-free:].sum(0)
            worst += free * self._worst_additions[label] - removed
        return worst

    @cached_property
    def _worst_additions(self) -> list[np.ndarray]:
        return [_gains(self.scores, label).min(0, initial=0) for label in range(len(self.bias))]


def certified_logits(sums: np.ndarray, network_logits: np.ndarray) -> np.ndarray:
    """Give each class its sum or the network's log-probability, whichever is higher."""
    network = np.minimum(log_softmax(network_logits.astype(np.float64), axis=1), 0)
    logits = np.fmax(sums, network)  # A network that gives NaN leaves the sums to decide.
    # With the highest at 0, float32 cannot round a lead away.
    return (logits - logits.max(1, keepdims=True)).astype(np.float32)


def _gains(scores: np.ndarray, label: int) -> np.ndarray:
    """Return the label's score less each other class's. Its own column keeps its score."""
    gains = scores[:, label, None] - scores
    gains[:, label] = scores[:, label]
    return gains
