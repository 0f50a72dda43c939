"""A user's TextAttack wrapper can be a victim."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from textattack.models.wrappers import HuggingFaceModelWrapper, ModelWrapper

from ta_defense.data.examples import ModelInput
from ta_defense.victims.base import Traits, Victim
from ta_defense.victims.outputs import Outputs
from ta_defense.wrappers.classifier import ClassifierWrapper
from ta_defense.wrappers.one_label import OneLabelWrapper

# Small logits could otherwise pass for the probabilities of a multi-label model.
_GIVING_LOGITS = (ClassifierWrapper.__call__, HuggingFaceModelWrapper.__call__)


class WrapperVictim(Victim):
    def __init__(self, wrapper: ModelWrapper) -> None:
        self._wrapper = wrapper
        self.model = getattr(wrapper, "model", None)
        if isinstance(traits := getattr(wrapper, "traits", None), Traits):
            self.traits = traits
        elif type(wrapper).__call__ in _GIVING_LOGITS:
            self.traits = Traits(Outputs.LOGITS)
        if isinstance(wrapper, OneLabelWrapper):
            self.labels, self.traits = wrapper.labels, replace(self.traits, multi_label=False)
        if isinstance(wrapper, ClassifierWrapper):
            self.tokenizer, self.differentiable = wrapper.tokenizer, wrapper

    def scores(self, texts: Sequence[ModelInput]) -> Any:
        return self._wrapper(texts)
