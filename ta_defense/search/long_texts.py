"""A text that is far longer than its model reads is attacked in part.

A search copies the text for each candidate, so it is given only the part that the model reads.
A model that is known to read all of a text is attacked in all of it.
"""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ta_defense.data.examples import Example, ModelInput, model_input, sides_of
from ta_defense.models.interface import USUAL_LIMIT, count_tokens, token_limit
from ta_defense.search.outcomes import Outcome
from ta_defense.victims.base import Victim

# A text is searched whole up to this many characters for each token of the model's limit.
_FAR_BEYOND = 32
# The part begins with this many characters for each token, and grows until it has the tokens.
_LEAST_PART = 8
# The part has this many times the limit, since shorter words draw later ones into view.
_TOKEN_MARGIN = 1.25


@dataclass(frozen=True)
class _Cutter:
    """A cutter cuts texts by a model's own tokens, at the end where the model cuts them."""

    count: Callable[[str], int]
    limit: int
    keeps_the_end: bool

    @classmethod
    def of(cls, victim: Victim) -> Self:
        tokenizer = victim.tokenizer
        if tokenizer is None:
            return cls(lambda text: len(re.findall(r"\w+", text)), USUAL_LIMIT, False)
        return cls(
            lambda text: count_tokens(tokenizer, [text])[0],
            token_limit(tokenizer),
            tokenizer.truncation_side == "left",
        )

    def cut(self, text: str) -> tuple[str, str]:
        """Return a part that holds all that the model reads of `text`, and the rest."""
        size = _LEAST_PART * self.limit
        while size < len(text):
            part, rest = self._cut_at_a_space(text, size)
            if self.count(part) > _TOKEN_MARGIN * self.limit:
                return part, rest
            size *= 2
        return text, ""

    def joined(
        self, changed: Sequence[str], parts: Sequence[str], rests: Sequence[str]
    ) -> tuple[str, ...]:
        """Put each side's rest back on the text that its part was changed into."""
        return tuple(map(self._rejoined, changed, parts, rests))

    def _rejoined(self, changed: str, part: str, rest: str) -> str:
        # What was added at the cut belongs at the end of the whole text, and not in its middle.
        if self.keeps_the_end:
            before, found, after = changed.rpartition(f" {part}")
            return f"{before} {rest}{part}{after}" if found else rest + changed
        before, found, after = changed.partition(f"{part} ")
        return f"{before}{part}{rest} {after}" if found else changed + rest

    def _cut_at_a_space(self, text: str, size: int) -> tuple[str, str]:
        if self.keeps_the_end:
            start = text.find(" ", -size, -size // 2) + 1 or len(text) - size
            return text[start:], text[:start]
        space = text.rfind(" ", size // 2, size)
        end = size if space < 0 else space
        return text[:end], text[end:]


class _WithTheRest(Victim):
    """This victim is asked about a part of a text, and puts the rest back before it answers."""

    def __init__(
        self, inner: Victim, cutter: _Cutter, parts: Sequence[str], rests: Sequence[str]
    ) -> None:
        self._inner, self._cutter, self._parts, self._rests = inner, cutter, parts, rests
        self.labels, self.traits, self.decision = inner.labels, inner.traits, inner.decision
        self.precision, self.model = inner.precision, inner.model
        self.tokenizer, self.differentiable = inner.tokenizer, inner.differentiable
        # Searches spare the tokenizer most of a rest that the victim is known not to read.
        self._searched_rests = rests
        if inner.traits.transparent:
            self._searched_rests = [cutter.cut(rest)[0] for rest in rests]

    def scores(self, texts: Sequence[ModelInput]) -> Any:
        return self._inner.scores(self._joined(texts, self._rests))

    def search_scores(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return self._inner.search_scores(self._joined(texts, self._searched_rests))

    def search_logits(self, texts: Sequence[ModelInput]) -> np.ndarray:
        return self._inner.search_logits(self._joined(texts, self._searched_rests))

    def input_keys(self, texts: Sequence[ModelInput]) -> Sequence[Hashable]:
        return self._inner.input_keys(self._joined(texts, self._searched_rests))

    def word_vectors(self, words: Sequence[str]) -> np.ndarray | None:
        return self._inner.word_vectors(words)

    def in_float32(self) -> Self:
        return type(self)(self._inner.in_float32(), self._cutter, self._parts, self._rests)

    def _joined(self, texts: Sequence[ModelInput], rests: Sequence[str]) -> list[ModelInput]:
        return [model_input(self._cutter.joined(sides_of(t), self._parts, rests)) for t in texts]


def on_the_part_read(
    work: Callable[[Victim, Example], Outcome], victim: Victim, example: Example
) -> Outcome:
    """Run `work` on the part of a long text that the model reads. The model still gets it all."""
    cutter = _Cutter.of(victim)
    if victim.traits.reads_all or max(map(len, example.texts)) <= _FAR_BEYOND * cutter.limit:
        return work(victim, example)
    parts, rests = zip(*map(cutter.cut, example.texts), strict=True)
    if not any(rests):
        return work(victim, example)
    outcome = work(_WithTheRest(victim, cutter, parts, rests), replace(example, texts=parts))
    may_read_on = not victim.traits.transparent
    share = len(" ".join(parts).split()) / max(1, len(" ".join(example.texts).split()))
    return replace(
        outcome,
        example=example,
        perturbed=outcome.perturbed and cutter.joined(outcome.perturbed, parts, rests),
        words_changed=outcome.words_changed and outcome.words_changed * share,
        cut_short=outcome.cut_short or (outcome.verdict == "survived" and may_read_on),
    )
