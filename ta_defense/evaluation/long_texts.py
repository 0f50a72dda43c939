"""A text far beyond a model's length. A search copies it for each word, so it gets the start."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from textattack.models.wrappers import ModelWrapper

from ta_defense.data.examples import Example, ModelInput, model_input, sides_of
from ta_defense.evaluation.adapters import Around
from ta_defense.evaluation.outcomes import Outcome
from ta_defense.evaluation.victims import Victim
from ta_defense.models.interface import USUAL_LIMIT, token_limit

# In characters for each token of the model's limit. A token has four or five.
_FAR_BEYOND, _HEAD = 32, 8


class _WithTails(Around):
    def __init__(self, inner: ModelWrapper, tails: Sequence[str]) -> None:
        super().__init__(inner)
        self._tails = tails

    def __call__(self, heads: Sequence[ModelInput]) -> Any:
        return self.inner([model_input(_joined(sides_of(each), self._tails)) for each in heads])


def _joined(heads: Sequence[str], tails: Sequence[str]) -> tuple[str, ...]:
    return tuple(head + tail for head, tail in zip(heads, tails, strict=True))


def on_its_head(
    work: Callable[[Victim, Example], Outcome], victim: Victim, example: Example
) -> Outcome:
    """`work` may change only the start of such a text. The model is still given the rest."""
    limit = token_limit(victim.tokenizer) if victim.tokenizer else USUAL_LIMIT
    if max(map(len, example.texts)) <= _FAR_BEYOND * limit:
        return work(victim, example)
    heads = tuple(_head_of(text, _HEAD * limit) for text in example.texts)
    tails = [text.removeprefix(head) for text, head in zip(example.texts, heads, strict=True)]
    reads_the_start = victim.is_ours and victim.tokenizer.truncation_side == "right"
    searched = [tail[: _HEAD * limit] for tail in tails] if reads_the_start else tails
    whole = replace(
        victim,
        wrapper=_WithTails(victim.wrapper, tails),
        searched=_WithTails(victim.searched, searched),
        steady=victim.steady and _WithTails(victim.steady, searched),
    )
    outcome = work(whole, replace(example, texts=heads))
    share = len(" ".join(heads).split()) / max(1, len(" ".join(example.texts).split()))
    return replace(
        outcome,
        example=example,
        perturbed=outcome.perturbed and _joined(outcome.perturbed, tails),
        words_changed=outcome.words_changed and outcome.words_changed * share,
        cut_short=outcome.cut_short or (outcome.verdict == "survived" and not reads_the_start),
    )


def _head_of(text: str, most: int) -> str:
    space = text.rfind(" ", most // 2, most) if len(text) > most else -1
    return text[: most if space < 0 else space]
