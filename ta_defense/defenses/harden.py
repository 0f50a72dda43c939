"""`harden` trains on a copy of each text that has its most harmful typos or synonyms."""

import random
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from typing import ClassVar, Literal, Self

import torch
from pydantic import Field, PositiveInt, PrivateAttr, model_validator
from torch import Tensor
from transformers import PreTrainedModel

from ta_defense.data.examples import ModelInput
from ta_defense.data.label_matching import flagged_class
from ta_defense.defenses.base import Defense, Step, Training
from ta_defense.defenses.harden_blending import blend_vectors
from ta_defense.defenses.harden_search import loss_gradient, worst_copies
from ta_defense.defenses.harden_validation import Attacked, last_bias
from ta_defense.defenses.losses import balanced_bounded_loss, disagreement
from ta_defense.defenses.noise import Change, Noise
from ta_defense.models.interface import labels_of, tokenize
from ta_defense.models.words import words_of
from ta_defense.support.patching import replaced

# The share of training after which the copy's weight has gone from `first_weight` to `weight`.
_SETTLED = 0.7
_TEXTS_AT_ONCE = 1000


class Harden(Defense):
    """This defense adds the loss on a noisy copy of each text.

    No attack runs. One gradient estimates how much each typo or synonym would raise the loss.
    The recipe `harden` has settings for each family. Stored recipes rely on these defaults.
    """

    needs_embeddings: ClassVar[bool] = True
    noise_resembles: ClassVar[tuple[str, ...]] = ("deepwordbug", "textbugger", "pwws")

    search: Literal["drawn", "threat"] = "drawn"
    """`drawn` tries a few random stand-ins. `threat` lists them, and keeps all classes up."""
    share: float = Field(default=0.5, gt=0, le=1)
    """The largest share of a text's words that change. Stop words never do."""
    smaller: tuple[PositiveInt, ...] = ()
    """Copies with only this many changed words are tried too, and the model's worst is taken.

    A transformer learns to tell a text in which every word has changed, and resists only those.
    """
    synonyms: int = Field(default=8, ge=0, le=100)
    """The most synonyms that are tried for a word."""
    typos: int = Field(default=2, ge=0, le=100)
    """How many typos are drawn for each use of a word. `threat` adds all that are other words."""
    weight: float = Field(default=0.15, ge=0, le=1)
    """The copy's part of the task's loss."""
    first_weight: float | None = Field(default=None, ge=0, le=1)
    """The copy's part when training starts, if it is not `weight`."""
    consistency: float = Field(default=0.0, ge=0)
    """The weight of the disagreement between the outputs for the text and for its copy."""
    blend: float = Field(default=0.0, ge=0)
    """How far a word's vector starts towards those of the words that it can stand in for."""
    flagged: str | None = Field(default=None, coerce_numbers_to_str=True)
    """The model's class that an attacker would disguise. Only its rows get noise."""

    _noise: Noise | None = PrivateAttr(default=None)

    @model_validator(mode="after")
    def _has_stand_ins(self) -> Self:
        if self.search == "threat" and not self._changes:
            raise ValueError("typos and synonyms are both 0, which leaves nothing to search")
        return self

    def for_training(self, training: Training) -> Self:
        self._flagged_class(training.model)
        uses = _uses_of_words(training) if self.search == "threat" or self.blend else None
        ready = self.model_copy()
        ready._noise = Noise(training.tokenizer, self.synonyms, self.typos, training.guards, uses)
        table = training.model.get_input_embeddings().weight
        if self.blend and table.requires_grad:
            blend_vectors(table, ready._noise, self.blend)
        return ready

    def loss(self, step: Step, loss: Tensor) -> Tensor:
        rows = self._attacked_rows(step)
        if not rows:
            return loss
        copies = self.noisy_copies(step)
        with _sparse_gradient(step.model):
            logits = step.model(**step.encode([copies[row] for row in rows])).logits
        if self.search == "threat" and labels_of(step.model):
            weights = torch.as_tensor(step.weights, device=logits.device).expand(len(copies))
            noisy = balanced_bounded_loss(logits, step.targets[rows], weights[rows])
        else:
            of_all_rows = step.logits.index_copy(0, step.targets.new_tensor(rows).long(), logits)
            noisy = step.task_loss(of_all_rows)
        harder = self._weight_at(step.progress) * (noisy - step.task_loss(step.logits))
        return loss + harder + self.consistency * disagreement(step.logits[rows], logits)

    def noisy_copies(self, step: Step) -> list[ModelInput]:
        """Return each input with its most harmful stand-ins in place of their words."""
        noise = self._noise or Noise(step.tokenizer, self.synonyms, self.typos)
        rows, gradient = self._attacked_rows(step), loss_gradient(step)
        if self.search == "drawn":
            return worst_copies(
                step,
                gradient,
                lambda row, word: noise.drawn(word) if row in rows else {},
                self.share,
                self.smaller,
            )
        # An attack keeps to one kind of change, and both in one copy cost more clean accuracy.
        changes = {row: random.choice(self._changes) for row in rows}
        return worst_copies(
            step,
            gradient,
            lambda row, word: noise.listed(word, changes[row]) if row in changes else {},
            self.share,
            self.smaller,
        )

    def after_epoch(self, training: Training) -> dict[str, float]:
        if self.search == "drawn" or not labels_of(training.model):
            return {}
        assert self._noise is not None
        attacked = Attacked.of(training, self._noise, self._changes, self.smaller)
        flagged, bias, shift = self._flagged_class(training.model), last_bias(training.model), 0.0
        if flagged is None and bias is not None:
            shift = attacked.evening_shift()
            bias.data[-1] += shift
        return attacked.scores(flagged, shift)

    @property
    def _changes(self) -> list[Change]:
        counts = {Change.TYPO: self.typos, Change.SYNONYM: self.synonyms}
        return [change for change, count in counts.items() if count]

    def _weight_at(self, progress: float) -> float:
        first = self.weight if self.first_weight is None else self.first_weight
        return first + (self.weight - first) * min(progress / _SETTLED, 1)

    def _attacked_rows(self, step: Step) -> list[int]:
        flagged = self._flagged_class(step.model)
        return [row for row, label in enumerate(step.targets.tolist()) if flagged in (None, label)]

    def _flagged_class(self, model: PreTrainedModel) -> int | None:
        return flagged_class(self.flagged, labels_of(model))


def _uses_of_words(training: Training) -> Counter[str]:
    uses: Counter[str] = Counter()
    for start in range(0, len(training.train), _TEXTS_AT_ONCE):
        inputs = [row.input for row in training.train[start : start + _TEXTS_AT_ONCE]]
        for words in words_of(tokenize(training.tokenizer, inputs), inputs):
            uses.update(word.text for word in words)
    return uses


def _sparse_gradient(model: PreTrainedModel) -> AbstractContextManager[object]:
    """Spare a pass the gradient of the whole vocabulary, which is most of a word model's time.

    It is added to that of the shared pass, so the optimizer still gets a dense one.
    """
    layer = model.get_input_embeddings()
    if model.device.type == "cpu" and isinstance(layer, torch.nn.Embedding):
        return replaced(layer, "sparse", True)
    return nullcontext()
