"""A sweep goes through a text's words, and gives each the best of its replacements."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

from ta_defense.data.examples import ModelInput
from ta_defense.search.oracle import Oracle
from ta_defense.search.stages.base import Survivor
from ta_defense.search.threat_space import Changes

Options = Callable[[Changes, int], list[str]]
"""A function from the other changes and a word's place to the replacements to try there."""

_FEW = 12
"""How many replacements of a word a quick sweep tries."""
_ASKED_AT_ONCE = 128
"""A long list is tried in pieces, so that an early success spares the rest."""
_MOST_SWEEPS_TO_SETTLE = 4


class SweepSearch(ABC):
    """A subclass says how to tell which of two texts is nearer to breaking the victim."""

    def __init__(self, survivor: Survivor, oracle: Oracle) -> None:
        assert survivor.space
        self.space, self.oracle = survivor.space, oracle
        self.order = list(self.space.places)
        self.changes: Changes = ()
        self.harms = survivor.stand_in.harms(survivor.example.label)
        self._most_for_a_word = max(_FEW, oracle.budget // (2 * len(self.order) or 1))
        self._sorted: dict[int, list[str]] = {}
        self._distinct: dict[int, list[str]] = {}

    @abstractmethod
    def better(self, place: int, words: Sequence[str], texts: Sequence[ModelInput]) -> list[str]:
        """Return the `words` whose `texts` improve on the present changes, the best first."""

    @abstractmethod
    def shortlist(self, changes: Changes, place: int) -> list[str]:
        """Return the few replacements that have done best at a place."""

    def likeliest(self, changes: Changes, place: int) -> list[str]:
        """Return the few replacements that the stand-in fears most, and some at random."""
        words = self._by_harm(changes, place)
        if len(words) <= _FEW:
            return words
        return words[: _FEW // 2] + random.sample(words[_FEW // 2 :], _FEW // 2)

    def every(self, changes: Changes, place: int) -> list[str]:
        """Return one replacement for each input that the victim can tell apart."""
        if place not in self._distinct or self.space.depends_on_context:
            words = self._by_harm(changes, place)
            firsts = self.oracle.distinct(self.space.texts_with((), place, words))
            self._distinct[place] = [words[index] for index in firsts[: self._most_for_a_word]]
        return self._distinct[place]

    def sweep(self, options: Options) -> bool:
        """Visit each word in turn, and return whether the text has changed."""
        before = set(self.changes)
        for place in self.order:
            if self.oracle.is_done:
                break
            others = self.space.making_room(self.changes, place, self.order)
            words = self.space.not_refused(others, place, options(others, place))
            for batch in self.batches(others, place, [self.space.word(place), *words]):
                self._try(others, place, batch)
                if self.oracle.is_done:
                    break
        return set(self.changes) != before

    def batches(self, others: Changes, place: int, words: list[str]) -> Iterator[list[str]]:
        """Yield the words to try at a place. Each batch is tried before the next is chosen."""
        for start in range(0, len(words), _ASKED_AT_ONCE):
            yield words[start : start + _ASKED_AT_ONCE]

    def settle(self) -> None:
        """Sweep the shortlists until nothing improves."""
        for _ in range(_MOST_SWEEPS_TO_SETTLE):
            if not self.sweep(self.shortlist):
                break

    def restart(self, options: Options, share: float) -> None:
        """Begin again in a new order, with about this share of the words changed at random."""
        random.shuffle(self.order)
        self.changes = ()
        for place in self.order:
            if random.random() < share and (words := options(self.changes, place)):
                self.take(self.changes, place, [random.choice(words)], judged=False)
        self.oracle.judge(self.space.text(self.changes))

    def take(self, others: Changes, place: int, words: Sequence[str], judged: bool = True) -> None:
        """Go on to the first of `words` that the attack's constraints allow."""
        if (changes := self.space.first_allowed(others, place, words)) is not None:
            self.changes = changes
            if judged:
                self.oracle.judge(self.space.text(changes))

    def _try(self, others: Changes, place: int, words: Sequence[str]) -> None:
        texts = self.space.texts_with(others, place, words)
        self.take(others, place, self.better(place, words, texts))

    def _by_harm(self, changes: Changes, place: int) -> list[str]:
        """Sort the data's own words first, by harm. Capitals come last: many models ignore them."""
        if place not in self._sorted or self.space.depends_on_context:
            words = list(self.space.options(changes, place))
            random.shuffle(words)
            words.sort(key=lambda word: (not word.islower(), -self.harms.get(word, -math.inf)))
            self._sorted[place] = words
        return self._sorted[place]
