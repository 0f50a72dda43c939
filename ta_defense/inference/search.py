"""The predictor that attacks query: it remembers outputs, and may search in bfloat16."""

import copy
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ta_defense.inference.predictor import Predictor, Tokens
from ta_defense.models.interface import family_of

_MOST_REMEMBERED_ROWS = 20_000
# bfloat16 keeps about three digits, so its logits are off by a few hundredths of their size.
_DOUBTFUL_MARGIN = 0.1


def fast_bfloat16(device: torch.device) -> bool:
    """Whether the device has bfloat16 instructions. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class SearchPredictor(Predictor):
    """For a model whose weights no longer change.

    Outputs are remembered by token ids. That saves work, and keeps true ties tied: float32 varies
    in its last digit with the batch, and many different typos are the same unknown word.
    """

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, reduced: bool
    ) -> None:
        super().__init__(model, tokenizer)
        # Word-level models are too small to gain, and regression has no margin to guard.
        reduced = reduced and family_of(model) == "transformer" and bool(self.labels)
        self._reduced = copy.deepcopy(model).to(torch.bfloat16) if reduced else None
        self._remembered: OrderedDict[tuple[bool, Tokens], np.ndarray] = OrderedDict()

    @property
    def precision(self) -> str:
        return "fp32" if self._reduced is None else "bf16"

    @contextmanager
    def in_float32(self) -> Iterator[None]:
        reduced, self._reduced = self._reduced, None
        try:
            yield
        finally:
            self._reduced = reduced

    def _outputs(self, rows: list[Tokens]) -> np.ndarray:
        exact, remembered = self._reduced is None, self._remembered
        new = [row for row in rows if (exact, row) not in remembered]
        computed = self._run(self.model, new) if exact else self._run_reduced(new)
        remembered.update(zip(((exact, row) for row in new), computed, strict=True))
        outputs = np.empty((len(rows), computed.shape[1]), dtype=np.float32)
        for index, row in enumerate(rows):
            remembered.move_to_end((exact, row))
            outputs[index] = remembered[exact, row]
        while len(remembered) > _MOST_REMEMBERED_ROWS:
            remembered.popitem(last=False)
        return outputs

    def _run_reduced(self, rows: list[Tokens]) -> np.ndarray:
        outputs = self._run(self._reduced, rows)
        second, first = np.sort(outputs, axis=1)[:, -2:].T
        clear = first - second > _DOUBTFUL_MARGIN * np.abs(outputs).max(1, initial=1)
        doubtful = np.flatnonzero(~clear)
        with self.in_float32():
            outputs[doubtful] = self._outputs([rows[index] for index in doubtful])
        return outputs
