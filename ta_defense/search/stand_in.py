"""A stand-in is a naive Bayes model of the data. It guesses which words will hurt a victim."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from ta_defense.data.examples import Example

_WORD = re.compile(r"\w+(?:'\w+)*")
_SMOOTHING = 2


class StandIn:
    """A stand-in is fitted to `rows` under the victim's own class indices. There may be none."""

    def __init__(self, rows: Sequence[Example]) -> None:
        self._by_class: defaultdict[int | float, Counter[str]] = defaultdict(Counter)
        self._all: Counter[str] = Counter()
        for row in rows:
            words = dict.fromkeys(_WORD.findall(" ".join(row.texts).lower()), 1)
            self._by_class[row.label].update(words)
            self._all.update(words)
        self.harms = lru_cache(8)(self._harms)

    def _harms(self, label: int | float) -> dict[str, float]:
        """Map each known word to its log odds against `label`, the most harmful first."""
        own = self._by_class[label]
        own_share = (own.total() + 1) / (self._all.total() + 2)
        harms = {}
        for word, count in self._all.items():
            against = (count - own[word]) / (1 - own_share) + 2 * _SMOOTHING
            harms[word] = math.log(against / (own[word] / own_share + 2 * _SMOOTHING))
        return dict(sorted(harms.items(), key=lambda entry: -entry[1]))
