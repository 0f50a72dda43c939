"""`predict` and an exported model give their answers in one form."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import compress
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from ta_defense.data.examples import ModelInput
from ta_defense.guards.base import Guard
from ta_defense.guards.certified import certifier_of, single_texts
from ta_defense.guards.inputs import readable
from ta_defense.models.label_thresholds import passing
from ta_defense.support.errors import InputError


def answers_to(
    inputs: Sequence[ModelInput],
    logits: np.ndarray,
    head: str,
    names: Sequence[str],
    guards: Sequence[Guard],
    thresholds: Mapping[str, float],
) -> list[dict[str, Any]]:
    """Turn a guarded model's logits into labels and probabilities, or into scores."""

    def by_name(rows: np.ndarray) -> list[dict[str, float]]:
        return [dict(zip(names, row, strict=True)) for row in rows.tolist()]

    if head == "score":
        return [{"score": score} for score in logits[:, 0].tolist()]
    if head == "score or sigmoid":
        return [{"score": z, "probability": float(expit(z))} for z in logits[:, 0].tolist()]
    if head == "multi-score":
        return [{"scores": row} for row in by_name(logits)]
    answers: list[dict[str, Any]]
    if head == "multi-label":
        answers = [{"labels": row} for row in labels_given(logits, names, thresholds)]
    else:
        classes = logits.argmax(1).tolist()
        answers = [{"label": names[index]} for index in classes]
        if guard := certifier_of(guards):
            texts = single_texts(readable(inputs))
            answers = list(map(asdict, guard.certificates(texts, classes, names)))
    rows = zip(answers, by_name(probabilities_of(logits, head)), strict=True)
    return [answer | {"probabilities": row} for answer, row in rows]


def probabilities_of(logits: np.ndarray, head: str) -> np.ndarray:
    """Return the softmax over classes, or the sigmoid of each output that stands alone."""
    if head in ("score", "multi-score"):
        raise InputError("A regression model has no probabilities. Call predict.")
    return softmax(logits, axis=1) if head == "classes" else expit(logits)


def labels_given(
    logits: np.ndarray, names: Sequence[str], thresholds: Mapping[str, float]
) -> list[list[str]]:
    """List the labels that reach their thresholds, for each row of a multi-label model."""
    return [list(compress(names, row)) for row in passing(logits, names, thresholds)]
