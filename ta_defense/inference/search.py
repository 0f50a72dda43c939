"""`SearchPredictor` is what attacks query. It remembers outputs, and shares forward passes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ta_defense.data.examples import ModelInput
from ta_defense.guards.base import Guard
from ta_defense.inference.predictor import Predictor
from ta_defense.speed.batching import Remembered
from ta_defense.speed.packed import Layer, Tokens, bytes_of, can_pack, encode_packed
from ta_defense.speed.scheduler import gathered

_MEGABYTES = 80

# Each function takes a classifier and the last state of [CLS], and returns the logits.
_HEADS: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "BertForSequenceClassification": lambda m, cls: m.classifier(m.bert.pooler(cls[:, None])),
    "DistilBertForSequenceClassification": lambda m, cls: m.classifier(
        m.pre_classifier(cls).relu()
    ),
    "RobertaForSequenceClassification": lambda m, cls: m.classifier(cls[:, None]),
    "XLMRobertaForSequenceClassification": lambda m, cls: m.classifier(cls[:, None]),
}


class SearchPredictor(Predictor):
    """This predictor is for a model whose weights no longer change.

    With `packed`, BERT and its kin run with no padding.
    Outputs are remembered by token ids. That saves work, and keeps true ties tied: float32 varies
    in its last digit with the batch, and many different typos are the same unknown word.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        *,
        packed: bool,
        guards: Sequence[Guard] = (),
    ) -> None:
        super().__init__(model.eval(), tokenizer, guards=guards)
        self.packed = packed and type(model).__name__ in _HEADS and can_pack(model.base_model)
        self._remembered = Remembered(self._computed, _MEGABYTES, bytes_of)
        self._layers: Sequence[Layer] = ()
        """If there are any, the packed path runs these in place of the model's own."""

    def network_logits(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        return gathered(self._logits_for_all, inputs).copy()

    def _logits_for_all(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        return super().network_logits(inputs)

    def _outputs(self, rows: list[Tokens]) -> Sequence[np.ndarray]:
        return self._remembered(rows)

    def _computed(self, rows: list[Tokens]) -> Sequence[np.ndarray]:
        return super()._outputs(rows)

    def _forward(self, rows: list[Tokens]) -> Tensor:
        if not self.packed:
            return super()._forward(rows)
        states = encode_packed(self.model.base_model, rows, [0] * len(rows), self._layers)
        return _HEADS[type(self.model).__name__](self.model, states)
