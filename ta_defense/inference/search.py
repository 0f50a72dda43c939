"""The predictors that attacks query. They remember outputs, and share calls between examples."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ta_defense.batching import Remembered
from ta_defense.data.examples import ModelInput
from ta_defense.inference.predictor import Predictor
from ta_defense.models.interface import family_of
from ta_defense.packed import Tokens, bytes_of, can_pack, encode_packed
from ta_defense.scheduler import gathered

_MEGABYTES = 80
# bfloat16 keeps about three digits, so its logits are off by a few hundredths of their size.
_DOUBTFUL_MARGIN = 0.1

# From a classifier and the last state of [CLS] to its logits.
_HEADS: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "BertForSequenceClassification": lambda m, cls: m.classifier(m.bert.pooler(cls[:, None])),
    "DistilBertForSequenceClassification": lambda m, cls: m.classifier(
        m.pre_classifier(cls).relu()
    ),
    "RobertaForSequenceClassification": lambda m, cls: m.classifier(cls[:, None]),
    "XLMRobertaForSequenceClassification": lambda m, cls: m.classifier(cls[:, None]),
}


def fast_bfloat16(device: torch.device) -> bool:
    """Whether the device has bfloat16 instructions. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class SearchPredictor(Predictor):
    """For a model whose weights no longer change. `packed` runs BERT's kin by a leaner path.

    Outputs are remembered by token ids. That saves work, and keeps true ties tied: float32 varies
    in its last digit with the batch, and many different typos are the same unknown word.
    """

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, packed: bool
    ) -> None:
        super().__init__(model.eval(), tokenizer)
        self.packed = packed and type(model).__name__ in _HEADS and can_pack(model.base_model)
        self._remembered = Remembered(self._computed, _MEGABYTES, bytes_of)

    def logits(self, inputs: Sequence[ModelInput]) -> np.ndarray:
        return gathered(self._logits, inputs).copy()

    def _outputs(self, rows: list[Tokens]) -> Sequence[np.ndarray]:
        return self._remembered(rows)

    def _computed(self, rows: list[Tokens]) -> Sequence[np.ndarray]:
        return super()._outputs(rows)

    def _forward(self, rows: list[Tokens]) -> Tensor:
        if not self.packed:
            return super()._forward(rows)
        states = encode_packed(self.model.base_model, rows, positions=[0] * len(rows))
        return _HEADS[type(self.model).__name__](self.model, states)


class BFloat16Predictor(SearchPredictor):
    """Leaves to `exact` the rows that lie near the decision boundary."""

    def __init__(self, exact: SearchPredictor) -> None:
        model = copy.deepcopy(exact.model).to(torch.bfloat16)
        super().__init__(model, exact.tokenizer, packed=exact.packed)
        self._exact = exact

    @staticmethod
    def suits(exact: Predictor) -> bool:
        # Word-level models are too small to gain, and regression has no margin to guard.
        return family_of(exact.model) == "transformer" and bool(exact.labels)

    def _computed(self, rows: list[Tokens]) -> Sequence[np.ndarray]:
        outputs = np.stack(super()._computed(rows))
        second, first = np.sort(outputs, axis=1)[:, -2:].T
        clear = first - second > _DOUBTFUL_MARGIN * np.abs(outputs).max(1, initial=1)
        if len(doubtful := np.flatnonzero(~clear)):
            outputs[doubtful] = self._exact._outputs([rows[index] for index in doubtful])
        return list(outputs)
