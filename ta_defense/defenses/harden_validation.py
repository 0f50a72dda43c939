"""After each epoch, `harden` attacks the validation rows, and evens out two classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import nn
from transformers import PreTrainedModel

from ta_defense.data.splits import stratified
from ta_defense.defenses.base import Step, Training
from ta_defense.defenses.harden_search import loss_gradient, worst_copies
from ta_defense.defenses.noise import Change, Noise
from ta_defense.defenses.selection import selection_score
from ta_defense.models.interface import encode, evaluating, represent, tapped_embeddings
from ta_defense.records.weak_class import weak_class_rate

_MOST_ROWS = 1000
_LEAST_ROWS_TO_EVEN_OUT = 50
_SHIFTS_TRIED = 50


@dataclass(frozen=True)
class Attacked:
    """These are a classifier's logits on some rows, and on their worst copies of each kind."""

    labels: np.ndarray
    clean: np.ndarray
    copies: np.ndarray
    """The shape is (kinds of change, rows, classes)."""

    @classmethod
    def of(
        cls, training: Training, noise: Noise, changes: Sequence[Change], smaller: Sequence[int]
    ) -> Self:
        """Search the validation rows as training searches its own, with every word free."""
        model, tokenizer, rows = training.model, training.tokenizer, list(training.validation)
        if len(rows) > _MOST_ROWS:
            rows = stratified(rows, _MOST_ROWS, seed=0)
        rows.sort(key=lambda row: sum(map(len, row.texts)))
        logits = []
        for start in range(0, len(rows), training.batch_size):
            part = rows[start : start + training.batch_size]
            inputs = [row.input for row in part]
            batch = encode(tokenizer, inputs, model.device)
            targets = torch.tensor([row.label for row in part], device=model.device)
            with evaluating(model), torch.enable_grad():
                with tapped_embeddings(model) as embeddings:
                    clean, representations = represent(model, batch)
                step = Step(
                    model=model,
                    tokenizer=tokenizer,
                    batch=batch,
                    targets=targets,
                    is_adversarial=torch.zeros_like(targets, dtype=torch.bool),
                    logits=clean,
                    representations=representations,
                    embeddings=embeddings[0],
                    inputs=inputs,
                )
                gradient = loss_gradient(step)
                attacked = [_worst_logits(step, gradient, noise, each, smaller) for each in changes]
            logits.append(torch.stack([clean.detach(), *attacked]).float().cpu().numpy())
        joined = np.concatenate(logits, axis=1)
        return cls(np.array([row.label for row in rows]), joined[0], joined[1:])

    def scores(self, flagged: int | None, shift: float = 0) -> dict[str, float]:
        """Score the model as it would be with `shift` added to its last class's logit."""
        added = np.zeros(self.clean.shape[1])
        added[-1] = shift
        right = (self.clean + added).argmax(1) == self.labels
        survived = right & ((self.copies + added).argmax(2) == self.labels)
        weak = float(np.mean([self._weak_class(each, flagged) for each in survived]))
        selection = selection_score(float(right.mean()), weak)
        return {"weak_class_estimate": weak, "selection": selection}

    def evening_shift(self) -> float:
        """Return the smallest shift with the best score. It is 0 unless two classes have rows."""
        counts = np.bincount(self.labels, minlength=2)
        if self.clean.shape[1] != 2 or counts.min() < _LEAST_ROWS_TO_EVEN_OUT:
            return 0
        reach = np.median(abs(self.clean[:, 1] - self.clean[:, 0])) / 2
        sizes = np.linspace(0, reach, _SHIFTS_TRIED).tolist()
        shifts = [sign * size for size in sizes for sign in (1, -1)]
        return max(shifts, key=lambda shift: self.scores(None, shift)["selection"])

    def _weak_class(self, survived: np.ndarray, flagged: int | None) -> float:
        is_flagged = self.labels == flagged
        if is_flagged.any():
            return survived[is_flagged].mean()
        return weak_class_rate(survived, self.labels)


def last_bias(model: PreTrainedModel) -> nn.Parameter | None:
    """Return the bias of the layer that gives the logits, if it has one."""
    linear = [layer for layer in model.modules() if isinstance(layer, nn.Linear)]
    fitting = [layer for layer in linear if layer.out_features == model.config.num_labels]
    return fitting[0].bias if len(fitting) == 1 else None


@torch.no_grad()
def _worst_logits(
    step: Step, gradient: torch.Tensor, noise: Noise, change: Change, smaller: Sequence[int]
) -> torch.Tensor:
    copies = worst_copies(step, gradient, lambda _, word: noise.listed(word, change), 1, smaller)
    return step.model(**step.encode(copies)).logits
