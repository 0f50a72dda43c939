"""TextAttack's searches reach a victim through this wrapper."""

from collections.abc import Sequence
from typing import Any

import torch
from textattack.models.wrappers import ModelWrapper

from ta_defense.data.examples import ModelInput
from ta_defense.models.interface import USUAL_LIMIT
from ta_defense.victims.base import Victim


class VictimWrapper(ModelWrapper):
    """The highest of this wrapper's scores is the class that the victim decides on."""

    def __init__(self, victim: Victim) -> None:
        self.victim, self.model = victim, victim.model
        self.tokenizer, self._differentiable = victim.tokenizer, victim.differentiable
        self.max_length = getattr(self._differentiable, "max_length", USUAL_LIMIT)

    def __call__(self, texts: Sequence[ModelInput]) -> torch.Tensor:
        victim = self.victim
        scores = victim.decision.adjusted(victim.search_scores(texts), victim.traits.outputs)
        return torch.from_numpy(scores)

    def get_grad(self, text_input: ModelInput) -> dict[str, Any]:
        assert self._differentiable  # `AttackSetup.build` has checked.
        return self._differentiable.get_grad(text_input)

    def _tokenize(self, inputs: Sequence[ModelInput]) -> list[list[str]]:
        assert self._differentiable
        return self._differentiable.tokenize(inputs)
