"""The audit's goal is a wrong class, by a score that no scale of the logits can flatten."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from textattack.goal_function_results import ClassificationGoalFunctionResult
from textattack.goal_functions import UntargetedClassification
from textattack.shared import AttackedText

from ta_defense.data.examples import ModelInput
from ta_defense.search.oracle import margin_of


class _JudgedOnDemand(ClassificationGoalFunctionResult):
    """This result is judged only if a search reads its status, since that may take 50 draws."""

    @property
    def goal_status(self) -> int:
        return self._judge()

    @goal_status.setter
    def goal_status(self, judge: Callable[[], int]) -> None:
        self._judge = judge


class Margin(UntargetedClassification):
    """This goal scores a text by its logit margin, as a share of the clean text's.

    Args:
        logits_of: float64 rows for inputs, with no softmax.
        is_fooled: the last word on an input whose logits show a wrong class.
    """

    def __init__(
        self,
        model_wrapper: Any,
        logits_of: Callable[[Sequence[ModelInput]], np.ndarray],
        is_fooled: Callable[[ModelInput], bool],
    ) -> None:
        super().__init__(model_wrapper, use_cache=False, allow_skip=False)
        self._logits_of, self._is_fooled = logits_of, is_fooled
        self._rows: dict[ModelInput, np.ndarray] = {}
        self._fooled: dict[ModelInput, bool] = {}

    def init_attack_example(self, attacked_text: AttackedText, ground_truth_output: Any) -> Any:
        (clean,) = self._call_model([attacked_text])
        self._clean_margin = float(margin_of(clean, ground_truth_output))
        return super().init_attack_example(attacked_text, ground_truth_output)

    def saturated(self) -> bool:
        """Return whether every text so far has left the margin where it was."""
        margins = margin_of(np.array([*self._rows.values()]), self.ground_truth_output)
        unmoved = np.isclose(margins.astype(float), self._clean_margin, rtol=1e-6, atol=0)
        return len(margins) > 4 and bool(unmoved.all())

    def _call_model(self, attacked_text_list: list[AttackedText]) -> list[np.ndarray]:
        inputs = [text.tokenizer_input for text in attacked_text_list]
        if new := [each for each in dict.fromkeys(inputs) if each not in self._rows]:
            self._rows.update(zip(new, self._logits_of(new), strict=True))
        return [self._rows[each] for each in inputs]

    def _goal_function_result_type(self) -> type:
        return _JudgedOnDemand

    def _get_goal_status(self, *arguments: Any, **keywords: Any) -> Callable[[], int]:
        return partial(super()._get_goal_status, *arguments, **keywords)

    def _is_goal_complete(self, model_output: np.ndarray, text: AttackedText) -> bool:
        key = text.tokenizer_input
        if model_output.argmax() != self.ground_truth_output and key not in self._fooled:
            self._fooled[key] = self._is_fooled(key)
        return self._fooled.get(key, False)

    def _get_score(self, model_output: np.ndarray, _: AttackedText) -> float:
        # Positive, since PWWS multiplies scores. Unlike a sigmoid, it never runs out of digits.
        margin = margin_of(model_output, self.ground_truth_output)
        return math.atan2(abs(self._clean_margin) or 1, margin) / math.pi
