"""These functions check a victim's scores, and turn them into logits."""

from enum import StrEnum
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from ta_defense.support.errors import InputError

_LOG_OF_ZERO = -750.0  # Below the logarithm of any float above 0.


class Outputs(StrEnum):
    """A victim's scores are of one of these kinds. A regression model's counts as a logit."""

    LOGITS = "logits"
    PROBABILITIES = "probabilities"
    LABELS = "labels"


def as_rows(scores: Any, count: int) -> np.ndarray:
    """Check that a model gave a row of scores for each of `count` texts, and return those."""
    try:
        rows = np.asarray(_on_the_cpu(scores), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The model returned a {type(scores).__name__} that is not a table of numbers. "
            "It must return one row of scores for each text, all equally long."
        ) from error
    shape = rows.shape
    if count == 1 and rows.ndim < 2:  # As `squeeze` leaves a batch of one.
        rows = rows.reshape(1, -1)
    if rows.shape[:1] != (count,) or sum(n > 1 for n in rows.shape[1:]) > 1 or not rows.size:
        raise InputError(
            f"The model returned scores of shape {shape} for a list of {count}. "
            f"It must return one row for each text: ({count}, classes)."
        )
    rows = rows.reshape(count, -1)
    # Minus infinity beside a finite score is the logarithm of a probability of 0.
    if not np.isfinite(rows.max(1)).all():
        raise InputError("The model's output is NaN or infinite. It must give finite scores.")
    return rows


def as_logits(
    rows: np.ndarray, outputs: Outputs | None, multi_label: bool | None = False
) -> np.ndarray:
    """Turn scores of any kind into finite logits.

    A probability next to 1 has lost its digits, but the small ones beside it keep theirs.
    The logits of a `multi_label` model are those whose sigmoids are its probabilities.
    """
    if multi_label and outputs != Outputs.LOGITS:
        return as_logits(rows, outputs) - as_logits(1 - rows, outputs)
    if outputs in (Outputs.PROBABILITIES, Outputs.LABELS):
        with np.errstate(divide="ignore"):
            rows = np.log(rows.clip(min=0))
    return np.nan_to_num(rows, nan=np.nan, neginf=_LOG_OF_ZERO)


def from_logits(
    logits: np.ndarray, outputs: Outputs | None, multi_label: bool | None = False
) -> np.ndarray:
    """Turn logits into scores of the kind `outputs`."""
    if multi_label and outputs != Outputs.LOGITS:
        return (logits > 0).astype(float) if outputs == Outputs.LABELS else expit(logits)
    if outputs == Outputs.LABELS:
        return np.eye(logits.shape[1])[logits.argmax(1)]
    if outputs == Outputs.PROBABILITIES:
        return softmax(logits, axis=1)
    return logits


def adds_up(rows: np.ndarray) -> bool:
    """Tell whether each row adds up to 1, but for rounding, as the probabilities of classes do."""
    slack = 0.005 * rows.shape[1] if np.allclose(rows, rows.round(2), rtol=0, atol=1e-7) else 0
    return np.allclose(rows.sum(1), 1, rtol=0, atol=max(0.01, slack) + 1e-7)


def _on_the_cpu(scores: Any) -> Any:
    if hasattr(scores, "detach"):  # A PyTorch tensor.
        return scores.detach().cpu().double().numpy()  # In this order: MPS has no float64.
    if isinstance(scores, list | tuple):
        return [_on_the_cpu(each) for each in scores]
    return scores
