"""Catch a model whose classes are in another order than the data's, where names do not tell."""

import re
import shlex
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import binomtest

from ta_defense.data.examples import Example, ModelInput
from ta_defense.data.label_matching import match_labels
from ta_defense.data.labels import spelling
from ta_defense.support.errors import InputError

_FIRST_LOOK = 32
"""How many rows are tried first. If the model gets most of them right, no more are."""
_LEAST_ACCURACY = 0.6
"""The accuracy that another order of the classes must reach to be suggested."""
_LEAST_GAIN = 0.2
"""The accuracy that it must gain over the present order."""
_LEVEL = 0.002
"""The significance level at which that gain must be more than luck."""


def check_label_order(
    rows: Sequence[Example],
    data_labels: Sequence[str],
    model_labels: Sequence[str],
    outputs: Callable[[list[ModelInput]], np.ndarray],
    doubts_names: bool = False,
) -> None:
    """Raise if another order of the model's classes is clearly more accurate.

    Call this only if the user gave no label map. `rows` have the data's class indices.
    A model whose classes have the data's names is not asked, unless this `doubts_names`.
    """
    classes = match_labels(data_labels, model_labels)
    paired = zip(data_labels, (model_labels[index] for index in classes), strict=True)
    by_name = all(spelling(a) == spelling(b) and not re.fullmatch(r"\d+", a) for a, b in paired)
    if (by_name and not doubts_names) or len({row.label for row in rows}) < 2:
        return
    truth = np.array([int(row.label) for row in rows])
    for size in (_FIRST_LOOK, len(rows)):
        try:
            predicted = outputs([row.input for row in rows[:size]]).argmax(1)
        except Exception:  # The evaluation will report it as that example's error.
            return
        right = np.array(classes)[truth[:size]] == predicted
        if right.mean() > 1 - _LEAST_GAIN:
            return
    counts = np.zeros((len(data_labels), len(model_labels)))
    np.add.at(counts, (truth, predicted), 1)
    best = linear_sum_assignment(counts, maximize=True)[1]
    better = best[truth] == predicted
    if better.mean() < max(_LEAST_ACCURACY, right.mean() + _LEAST_GAIN):
        return
    gained, differing = int((better & ~right).sum()), int((better != right).sum())
    if binomtest(gained, differing, alternative="greater").pvalue < _LEVEL:
        suggested, kept = (
            shlex.quote(
                ",".join(f"{a}={model_labels[b]}" for a, b in zip(data_labels, order, strict=True))
            )
            for order in (best, classes)
        )
        if by_name:
            raise InputError(
                f"It gets {right.mean():.0%} of {len(rows)} rows right, but {better.mean():.0%} "
                "with its `labels` in another order. List them in the order of its scores, where "
                f"a lone score is the second's (or to keep the order, add --label-map {kept})."
            )
        raise InputError(
            f"The model's classes seem to be in another order than the data's: it gets "
            f"{right.mean():.0%} of {len(rows)} rows right, but {better.mean():.0%} with "
            f"--label-map {suggested} (add that, or to keep the order, --label-map {kept})."
        )
