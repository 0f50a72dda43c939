"""A search can query the model in bfloat16 or int8, where the machine makes that quicker."""

from collections.abc import Sequence

import numpy as np

from ta_defense.inference.search import SearchPredictor
from ta_defense.models.interface import family_of
from ta_defense.speed.bfloat16 import fast_bfloat16, in_bfloat16
from ta_defense.speed.int8 import fast_int8, int8_layers
from ta_defense.speed.packed import Tokens

# A smaller margin, as a share of the largest logit, is too near the format's usual error to trust.
_DOUBTFUL_MARGIN = {"bf16": 0.1, "int8": 0.4}
# In a narrower model, converting the inputs costs most of what the integers save.
_NARROWEST_FOR_INT8 = 512


def quickest_precision(exact: SearchPredictor) -> str:
    """Choose `bf16`, `int8` or `fp32` for searches on this model and its device."""
    model = exact.model
    # Word-level models are too small to gain, and regression has no margin to guard.
    if family_of(model) != "transformer" or not exact.labels:
        return "fp32"
    if exact.head == "multi-label":  # Its boundaries are not where the doubtful rows are sought.
        return "fp32"
    if fast_bfloat16(model.device):
        return "bf16"
    wide = exact.packed and model.config.hidden_size >= _NARROWEST_FOR_INT8
    return "int8" if wide and fast_int8(model.device) else "fp32"


class ReducedPredictor(SearchPredictor):
    """This predictor runs in `bf16` or `int8`, and asks `exact` for rows near the boundary."""

    def __init__(self, exact: SearchPredictor, precision: str) -> None:
        model = in_bfloat16(exact.model, exact.packed) if precision == "bf16" else exact.model
        super().__init__(model, exact.tokenizer, packed=exact.packed, guards=exact.given_guards)
        if precision == "int8":
            self._layers = int8_layers(model.base_model, exact.tokenizer)
        self._exact, self.precision = exact, precision

    def _computed(self, rows: list[Tokens]) -> Sequence[np.ndarray]:
        outputs = np.stack(super()._computed(rows))
        second, first = np.sort(outputs, axis=1)[:, -2:].T
        least = _DOUBTFUL_MARGIN[self.precision] * np.abs(outputs).max(1, initial=1)
        doubtful = np.flatnonzero(~(first - second > least))  # This form counts NaN as doubtful.
        if len(doubtful):
            outputs[doubtful] = self._exact._outputs([rows[index] for index in doubtful])
        return list(outputs)
