"""A subject is a model under analysis, which can tell how much each word matters to it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from ta_defense.data.examples import Example, ModelInput
from ta_defense.models.attribution import word_influence
from ta_defense.models.interface import encode, tapped_embeddings
from ta_defense.models.words import Word, rewritten, word_numbers, words_of
from ta_defense.victims.base import Victim
from ta_defense.victims.outputs import as_logits


@dataclass(frozen=True)
class Subject:
    victim: Victim
    model: Any = None
    """The victim's network, or None if it gives no gradients. `tokenizer` goes with it."""
    tokenizer: Any = None

    @classmethod
    def of(cls, victim: Victim, probe: Example) -> "Subject":
        if victim.differentiable is None or victim.differentiable.predictor.head == "multi-label":
            return cls(victim)
        # The network's gradients would be of other words than those that the guard gives it.
        if any(not guard.randomised for guard in victim.differentiable.predictor.guards):
            return cls(victim)
        subject = cls(victim, victim.differentiable.model, victim.differentiable.tokenizer)
        try:
            subject.importance(probe)
        except (LookupError, RuntimeError, ValueError):  # Such as quantized, or a slow tokenizer.
            return cls(victim)
        return subject

    def confidence(self, inputs: Sequence[ModelInput], label: int | float) -> np.ndarray:
        """Return the probability of `label` for each input, or in regression the score."""
        outputs = self.victim.rows(inputs)
        if not self.victim.labels:
            return outputs[:, 0]
        return softmax(as_logits(outputs, self.victim.traits.outputs), axis=1)[:, int(label)]

    def importance(self, example: Example) -> dict[Word, float]:
        """Return each word's importance, in the text's order.

        That is SIWCon's influence if there are gradients, and otherwise the effect of deleting the
        word.
        """
        if self.model is None:
            return self._by_deletion(example)
        batch = encode(self.tokenizer, [example.input], self.model.device)
        (words,) = words_of(batch, [example.input])
        if not words:
            return {}
        with torch.enable_grad(), tapped_embeddings(self.model) as embeddings:
            logits = self.model(**batch).logits
            target = torch.tensor([int(example.label)], device=logits.device)
            influence = word_influence(logits, target, embeddings[0], word_numbers(batch))
        return dict(zip(words, influence[0].tolist(), strict=False))

    def removals(
        self, example: Example, how_many: Callable[[int], int]
    ) -> dict[str, list[ModelInput]]:
        """Return the text without its 0, 1, 2... most important words, and its least important.

        `how_many` is given the number of words, and returns the most to remove.
        """
        importance = self.importance(example)
        order = sorted(importance, key=importance.__getitem__, reverse=True)
        counts = range(how_many(len(order)) + 1)
        return {
            kind: [rewritten(example.input, dict.fromkeys(words[:k], "")) for k in counts]
            for kind, words in {"important": order, "unimportant": order[::-1]}.items()
        }

    def _by_deletion(self, example: Example) -> dict[Word, float]:
        words = [
            Word(side, found.start(), found[0], ())
            for side, text in enumerate(example.texts)
            for found in re.finditer(r"\w+|[^\w\s]", text)
        ]
        texts = [example.input, *(rewritten(example.input, {word: ""}) for word in words)]
        whole, *without = self.confidence(texts, example.label).tolist()
        return {word: abs(whole - rest) for word, rest in zip(words, without, strict=True)}
