"""A search passes over the candidates that a victim refuses, and they are counted apart."""

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import numpy as np

from ta_defense.data.examples import Example, ModelInput
from ta_defense.search.outcomes import Outcome
from ta_defense.support.errors import Refusal, described
from ta_defense.victims.base import Victim

_MOST_REFUSED = 0.01
"""A search that had more than this share of its queries refused shows no survival."""

# Each search is a greenlet, and so has a context of its own.
_search: ContextVar[tuple[Example, set[ModelInput]]] = ContextVar("search")


class PassingOver(Victim):
    """To a search, a refused candidate scores as the original does. A verdict still raises."""

    def __init__(self, inner: Victim) -> None:
        self._inner = inner
        self.labels, self.traits, self.decision = inner.labels, inner.traits, inner.decision

    def scores(self, texts: Sequence[ModelInput]) -> Any:
        return self._inner.scores(texts)

    def verdict_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return self._inner.verdict_scores(texts)

    def search_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return _passing_over(self._inner.search_scores, texts)

    def search_logits(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return _passing_over(self._inner.search_logits, texts)

    def input_keys(self, texts: Sequence[ModelInput]) -> Sequence[Hashable]:
        return self._inner.input_keys(texts)


def _passing_over(
    ask: Callable[[Sequence[ModelInput]], np.ndarray], texts: Sequence[ModelInput]
) -> np.ndarray:
    """Find the refused texts by halves, which a victim's cache answers for nothing."""
    try:
        return ask(texts)
    except Refusal:
        if len(texts) == 1:
            example, refused = _search.get()
            refused.update(texts)
            return ask([example.input])
    half = len(texts) // 2
    return np.concatenate([_passing_over(ask, texts[:half]), _passing_over(ask, texts[half:])])


def counting_refusals(search: Callable[[], Outcome], example: Example) -> Outcome:
    """Run a search. A survival that rests on too many refusals becomes the row's error."""
    refused: set[ModelInput] = set()
    _search.set((example, refused))
    outcome = replace(search(), refusals=len(refused))
    if outcome.verdict != "survived" or len(refused) <= _MOST_REFUSED * outcome.queries:
        return outcome
    error = Refusal(f"{len(refused):,} texts got no label, in {outcome.queries:,} queries")
    return Outcome(example, "error", outcome.before, error=described(error), refusals=len(refused))
