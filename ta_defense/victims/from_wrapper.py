"""A user's TextAttack wrapper can be a victim."""

from collections.abc import Sequence
from typing import Any

from textattack.models.wrappers import ModelWrapper

from ta_defense.data.examples import ModelInput
from ta_defense.victims.base import Traits, Victim
from ta_defense.wrappers.classifier import ClassifierWrapper


class WrapperVictim(Victim):
    def __init__(self, wrapper: ModelWrapper) -> None:
        self._wrapper = wrapper
        self.model = getattr(wrapper, "model", None)
        if isinstance(traits := getattr(wrapper, "traits", None), Traits):
            self.traits = traits
        if isinstance(wrapper, ClassifierWrapper):
            self.tokenizer, self.differentiable = wrapper.tokenizer, wrapper

    def scores(self, texts: Sequence[ModelInput]) -> Any:
        return self._wrapper(texts)
