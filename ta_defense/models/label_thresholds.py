"""A multi-label model gives each label whose probability reaches that label's own threshold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import logit

from ta_defense.support.errors import InputError, unknown

USUAL_THRESHOLD = 0.5


def stored_thresholds(config: Any, labels: Sequence[str]) -> dict[str, float]:
    """Return each label's threshold, from the `label_thresholds` of a model's config."""
    return checked_thresholds(getattr(config, "label_thresholds", None) or {}, labels)


def checked_thresholds(given: Mapping[str, float], labels: Sequence[str]) -> dict[str, float]:
    """Return a threshold for every label, in their order. One that is not `given` is 0.5."""
    values = given.values() if isinstance(given, Mapping) else [None]
    if not all(isinstance(value, float | np.floating) and 0 < value < 1 for value in values):
        raise InputError("Thresholds pair labels with probabilities between 0 and 1, such as 0.8.")
    by_name = {str(label): float(value) for label, value in given.items()}
    if strays := sorted(set(by_name).difference(labels)):
        raise unknown("label among the thresholds", strays[0], labels)
    return {label: by_name.get(label, USUAL_THRESHOLD) for label in labels}


def passing(logits: np.ndarray, labels: Sequence[str], given: Mapping[str, float]) -> np.ndarray:
    """Mark, for each row of `logits`, the labels that reach their thresholds."""
    return logits >= logit([given.get(label, USUAL_THRESHOLD) for label in labels])


def two_logits(logits: np.ndarray) -> np.ndarray:
    """Turn one label's logits z into two classes', whose softmax is 1 - p and the sigmoid p."""
    return np.stack([-logits, logits], axis=1) / 2
