"""This stage searches the attack's whole threat, guided by the margin."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ta_defense.data.examples import ModelInput
from ta_defense.search.oracle import Margins, Oracle, class_margins, score_margins
from ta_defense.search.promise import Promise
from ta_defense.search.stages.base import AUDIT_SETTINGS, Finding, Survivor
from ta_defense.search.stages.sweeps import SweepSearch
from ta_defense.search.threat_space import Changes

_SHORTLIST = 6
_FEWEST_ORDERS, _MOST_ORDERS = 4, 12
# A network is asked about a third of a word's many replacements, within these bounds.
_FEWEST_CHOSEN, _MOST_CHOSEN, _CHOSEN_AT_ONCE = 96, 320, 16
# These are parts of the clean margin. A threat that leaves more than the first is spent. Where it
# leaves less than the second, a slight gain could decide, so no replacement is passed over.
_SPENT, _CLOSE = (AUDIT_SETTINGS[name] / 100 for name in ("spent_percent", "close_percent"))


def search_the_threat(survivor: Survivor, saturated: bool) -> Finding | None:
    if survivor.space is None:
        return None
    goals, queries, is_flat = _goals(survivor), 0, False
    budget = survivor.budget("threat_queries") // len(goals)
    for margins in goals:
        oracle = Oracle(survivor.victim, survivor.example, margins, budget)
        _MarginSearch(survivor, oracle).run()
        queries += oracle.queries
        is_flat = is_flat or oracle.is_flat()
        if oracle.found is not None:
            break
    # To a wrapper, many different typos may be one unknown word, so its ties prove nothing.
    return Finding(oracle.found, queries, is_flat and survivor.victim.traits.transparent)


def _goals(survivor: Survivor) -> list[Margins]:
    """A class must change, and a score may move either up or down."""
    victim, example = survivor.victim, survivor.example
    if victim.decision.score_shift is None:
        return [class_margins(int(example.label))]
    start, shift = victim.search_logits([example.input])[0, 0], victim.decision.score_shift
    return [score_margins(start, shift), score_margins(start, -shift)]


class _MarginSearch(SweepSearch):
    def __init__(self, survivor: Survivor, oracle: Oracle) -> None:
        super().__init__(survivor, oracle)
        self._gains: defaultdict[int, dict[str, float]] = defaultdict(dict)
        """For each place, how far each replacement has lowered the margin at best."""
        self._victim = survivor.victim
        self._may_choose = True
        """Whether a sweep may pass over the replacements that promise little."""
        self._unchanged = 0.0
        """The margin with the original word at the place that is being visited."""

    def run(self) -> None:
        self._order_by_gain()
        self.sweep(self.shortlist)
        self.sweep(self.every)
        self.settle()
        if self.oracle.is_done:
            return
        if self.space.depends_on_context:
            self._try_other_orders()
            return
        if self._leaves(_SPENT):
            return
        # One new start guards against a bad order. Seven more broke none of 93 survivors.
        first_end = self.changes
        self.restart(self.shortlist, share=0.5)
        self.settle()
        self.changes = min(first_end, self.changes, key=self._margin)
        self._may_choose = self._leaves(_CLOSE)
        # A replacement that did nothing at first may matter beside the others.
        if self.sweep(self.every):
            self.settle()

    def better(self, place: int, words: Sequence[str], texts: Sequence[ModelInput]) -> list[str]:
        margins = dict(zip(words, self.oracle.margins(texts), strict=True))
        present = self._margin(self.changes)
        if self.space.word(place) in margins:
            self._unchanged = margins[self.space.word(place)]
        gains = self._gains[place]
        for word, margin in margins.items():
            gains[word] = max(gains.get(word, -float("inf")), self._unchanged - margin)
        return sorted((word for word in words if margins[word] < present), key=margins.__getitem__)

    def shortlist(self, changes: Changes, place: int) -> list[str]:
        gains = self._gains[place]
        if self.space.depends_on_context:
            harmless = {word for word, gain in gains.items() if gain <= 0}
            return self.space.options(changes, place, but=harmless)
        # Replacements with the very same gain are one input to the model, as far as can be seen.
        words = self.space.not_refused(changes, place, list(gains))
        by_gain = {gains[word]: word for word in reversed(words) if gains[word] > 0}
        return [by_gain[gain] for gain in sorted(by_gain, reverse=True)[:_SHORTLIST]]

    def batches(self, others: Changes, place: int, words: list[str]) -> Iterator[list[str]]:
        most = min(max(_FEWEST_CHOSEN, len(words) // 3), _MOST_CHOSEN)
        chooses = self._may_choose and len(words) > most
        if not chooses or (vectors := self._victim.word_vectors(words)) is None:
            yield from super().batches(others, place, words)
            return
        promise, gains = Promise(vectors), self._gains[place]
        # The original word is first, since the others' gains are measured from it.
        left = [0, *sorted(range(1, len(words)), key=lambda at: -gains.get(words[at], 0))]
        asked: list[int] = []
        margins: list[float] = []
        while len(asked) < most:
            batch = [words[at] for at in left[:_CHOSEN_AT_ONCE]]
            yield batch
            asked += left[:_CHOSEN_AT_ONCE]
            margins += self.oracle.margins(self.space.texts_with(others, place, batch))
            left = promise.ranked(asked, margins)

    def _try_other_orders(self) -> None:
        """Begin again and again, since each change decides what is proposed for later words."""
        for done in range(_MOST_ORDERS):
            if self.oracle.is_done or (done >= _FEWEST_ORDERS and self._leaves(_SPENT)):
                return
            self.restart(self.shortlist, share=0)
            self.sweep(self.shortlist)

    def _leaves(self, share: float) -> bool:
        """Return whether every text so far has kept this share of the clean margin.

        Only a network's own margins are believed.
        """
        return self._victim.traits.transparent and self.oracle.lowest > share * self._margin(())

    def _order_by_gain(self) -> None:
        """Try each word's likeliest replacements in the original, and put the best words first."""
        for place in self.order:
            words = [self.space.word(place), *self.likeliest((), place)]
            better = self.better(place, words, self.space.texts_with((), place, words))
            self.take((), place, better)
            self.changes = ()
            if self.oracle.is_done:
                return
        self.order.sort(key=lambda place: -max(self._gains[place].values()))

    def _margin(self, changes: Changes) -> float:
        return self.oracle.margins([self.space.text(changes)])[0]
