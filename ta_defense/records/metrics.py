"""Compute the usual scores of predictions against labels."""

from collections.abc import Sequence

import numpy as np
from scipy import stats
from sklearn.metrics import f1_score


def score(predicted: Sequence[float], truth: Sequence[float], classes: int) -> dict[str, float]:
    """Return accuracy and F1s, or with no classes Pearson's and Spearman's correlations.

    F1 is that of class 1 where there are two classes, and otherwise the macro average.
    """
    if classes:
        average = "binary" if classes == 2 else "macro"
        return {
            "accuracy": float(np.mean(np.equal(predicted, truth))),
            "f1": float(f1_score(truth, predicted, average=average, zero_division=0)),
            "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
        }
    if np.ptp(predicted) == 0 or np.ptp(truth) == 0:  # Nothing varies, so nothing correlates.
        return {"pearson": 0.0, "spearman": 0.0}
    return {
        "pearson": float(stats.pearsonr(predicted, truth).statistic),
        "spearman": float(stats.spearmanr(predicted, truth).statistic),
    }


def score_outputs(outputs: np.ndarray, truth: Sequence[float]) -> dict[str, float]:
    if outputs.shape[1] == 1:
        return score(outputs[:, 0].tolist(), truth, classes=0)
    return score(outputs.argmax(1).tolist(), truth, classes=outputs.shape[1])


def score_labels(predicted: np.ndarray, truth: Sequence[Sequence[int]]) -> dict[str, float]:
    """Score a multi-label model, from marks (rows, labels)."""
    marks = np.array(truth)
    return {
        "macro_f1": float(f1_score(marks, predicted, average="macro", zero_division=0)),
        "micro_f1": float(f1_score(marks, predicted, average="micro", zero_division=0)),
        "exact_match": float((marks == predicted).all(1).mean()),
    }


def describe(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {100 * value:.1f}" for name, value in scores.items())
