"""A multi-label model is given its starting biases, and each label's threshold, here."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit, logit
from sklearn.metrics import precision_recall_curve
from torch import nn
from transformers import PreTrainedModel

from ta_defense.data.examples import Example
from ta_defense.models.interface import labels_of
from ta_defense.models.label_thresholds import USUAL_THRESHOLD, passing, stored_thresholds
from ta_defense.records.metrics import score_labels, score_outputs

_DECIMALS = 6


def start_at_label_rates(model: PreTrainedModel, examples: Sequence[Example]) -> None:
    """Start a new head at each label's share of the rows.

    A head that starts at one half spends its first steps on learning that most labels are rare.
    """
    counts = np.sum([example.label for example in examples], axis=0)
    layers = [each for each in model.modules() if isinstance(each, nn.Linear)]
    last = [each for each in layers if each.out_features == len(counts)][-1]
    last.reset_parameters()
    if last.bias is not None:
        last.bias.data.copy_(torch.from_numpy(logit((counts + 1) / (len(examples) + 2))))


def choose_thresholds(model: PreTrainedModel, logits: np.ndarray, truth: Sequence) -> None:
    """Store in the model's config the threshold at which each label has its best F1."""
    columns = zip(labels_of(model), logits.T, np.array(truth).T, strict=True)
    model.config.label_thresholds = {name: _best_threshold(*rows) for name, *rows in columns}


def scores_of(model: PreTrainedModel, outputs: np.ndarray, truth: Sequence) -> dict[str, float]:
    """Score a model's outputs. Those of a multi-label one are read at its thresholds."""
    if np.ndim(truth[0]) == 0:
        return score_outputs(outputs, truth)
    labels = labels_of(model)
    return score_labels(passing(outputs, labels, stored_thresholds(model.config, labels)), truth)


def _best_threshold(logits: np.ndarray, truth: np.ndarray) -> float:
    """Return a probability midway between the last row that should pass and the next."""
    if truth.min() == truth.max():
        return USUAL_THRESHOLD
    precision, recall, cuts = precision_recall_curve(truth, logits.astype(np.float64))
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    best = int(f1[:-1].argmax())
    below = cuts[best - 1] if best else cuts[0] - 1
    least = 10.0**-_DECIMALS
    return round(float(np.clip(expit((cuts[best] + below) / 2), least, 1 - least)), _DECIMALS)
