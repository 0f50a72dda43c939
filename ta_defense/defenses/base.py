"""This module defines what a defense is, and what the trainer shows it."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase

from ta_defense.data.examples import Example, ModelInput
from ta_defense.guards.base import Guard
from ta_defense.models.interface import encode, given_embeddings, represent

LabelledInput = tuple[ModelInput, int | float]
"""A text or a pair, with its class index or its score."""


def row_losses(logits: Tensor, targets: Tensor) -> Tensor:
    """Return each row's cross-entropy, or its squared error."""
    if targets.dim() == 2:
        return label_losses(logits, targets)
    if logits.shape[1] == 1:
        return (logits[:, 0] - targets.to(logits.dtype)).square()
    return cross_entropy(logits, targets, reduction="none")


@dataclass(frozen=True, kw_only=True)
class Step:
    """A step holds one batch and its forward pass, which all defenses share."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    batch: BatchEncoding
    targets: Tensor
    """Each row's class or score. In multi-label data, 0 or 1 for each (row, label)."""
    is_adversarial: Tensor
    """A mask (batch,) of the rows that an attack made."""
    logits: Tensor
    representations: Tensor
    embeddings: Tensor | None
    """The token embeddings (batch, length, width), if any defense has `needs_embeddings`."""
    inputs: Sequence[ModelInput] = ()
    """The texts or pairs that `batch` encodes."""
    weights: Tensor | float = 1.0
    """The weight of each row's loss. It is `TrainingArgs.alpha` for a row that an attack made."""
    same_dropout: Callable[[], AbstractContextManager[None]] = nullcontext
    """Inside this context, a pass over `batch` has the dropout masks of the shared pass."""
    progress: float = 1.0
    """The share of the training's steps that came before this one."""

    def task_loss(self, logits: Tensor) -> Tensor:
        """Return the batch's cross-entropy, or its squared error, for these logits."""
        return (row_losses(logits, self.targets) * self.weights).mean()

    def encode(self, inputs: Sequence[ModelInput]) -> BatchEncoding:
        """Tokenize other texts or pairs into a batch on the model's device."""
        return encode(self.tokenizer, inputs, self.model.device)

    def forward(
        self, batch: Mapping[str, Tensor], embeddings: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return a batch's logits and representations. `embeddings` replace its tokens' own."""
        if embeddings is None:
            return represent(self.model, batch)
        with given_embeddings(self.model, embeddings):
            return represent(self.model, batch)


@dataclass(frozen=True, kw_only=True)
class AttackRound:
    """A defense is given this between two epochs, to make adversarial examples."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    examples: Sequence[Example]
    """All the training rows."""
    wanted: int
    """How many adversarial examples the learning rate's schedule has room for."""
    random: Random
    """A generator that is seeded for this epoch."""
    attack: Callable[[str, Sequence[Example], int], list[Example]]
    """Run the named attack on some examples with a seed, and return those it broke, as changed."""


@dataclass(frozen=True, kw_only=True)
class Training:
    """A defense is given this before training starts, and after each epoch."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    guards: Sequence[Guard]
    train: Sequence[Example]
    """The training rows, as the guards that are not randomised rewrite them."""
    validation: Sequence[Example]
    """The validation rows, rewritten in the same way."""
    batch_size: int


class Defense(BaseModel):
    """A defense changes how a model is trained. A subclass's fields are its settings.

    Most defenses override `loss` alone. The other methods are optional hooks.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    needs_embeddings: ClassVar[bool] = False
    """Whether `loss` differentiates against `Step.embeddings`."""
    needs_classes: ClassVar[bool] = False
    """Whether the defense must be refused for regression."""
    fits_multi_label: ClassVar[bool] = False
    """Whether the defense is right for multi-label data, as one that uses `task_loss` alone is."""
    loss_order: ClassVar[int] = 0
    """Lower numbers get the loss first. A defense that reshapes the task's loss goes below 0."""
    noise_resembles: ClassVar[tuple[str, ...]] = ()
    """The attacks whose changes are like this defense's noise. Tables say so in a note."""

    def loss(self, step: Step, loss: Tensor) -> Tensor:
        """Return the loss to minimise, given the task's loss as earlier defenses left it."""
        return loss

    def for_family(self, family: str) -> Self:
        """Return this defense with its defaults filled in for `lstm`, `cnn` or `transformer`."""
        return self

    def conflict_with(self, other: "Defense") -> str | None:
        """Say why this defense cannot be combined with the other, or return None if it can."""
        return None

    def prepare_model(self, model: PreTrainedModel) -> None:
        """Change the model in place, once, before training starts or resumes."""

    def for_training(self, training: Training) -> Self:
        """Return this defense with what it works out from the rows, after `prepare_model`."""
        return self

    def after_epoch(self, training: Training) -> dict[str, float]:
        """Return more validation scores. One named `selection` chooses the best epoch."""
        return {}

    def rewrite_batch(
        self, inputs: Sequence[ModelInput], tokenizer: PreTrainedTokenizerBase
    ) -> Sequence[ModelInput]:
        """Return the texts or pairs to train on in place of a batch's own, in the same order."""
        return inputs

    def inference_guards(self) -> Sequence[Guard]:
        """Return the guards that training goes through, and that the model then keeps."""
        return ()

    def training_arguments(self) -> dict[str, Any]:
        """Return the fields of `textattack.TrainingArgs` to replace during training."""
        return {}

    def adversarial_examples(self, attack_round: AttackRound) -> Sequence[LabelledInput]:
        """Return rows to add to the epochs that follow.

        This is called after `num_clean_epochs`, and again every `attack_epoch_interval` epochs.
        """
        return ()

    def count_adversarial_examples(self, rows: int, arguments: Any) -> int:
        """Say how many rows `adversarial_examples` adds at most to this many training rows."""
        # In TextAttack's arguments a float is a share of the rows, and -1 is all of them.
        wanted = arguments.num_train_adv_examples
        if isinstance(wanted, float):
            return share_of(rows, wanted)
        return rows if wanted < 0 else min(wanted, rows)

    def trains_against(self) -> list[str]:
        """Name the attacks whose texts this defense trains on. Tables mark their figures."""
        return []


def label_losses(logits: Tensor, targets: Tensor) -> Tensor:
    """Return each row's binary cross-entropy, summed over its labels.

    The sum is the row's negative log-likelihood, as the cross-entropy of classes is, so that a
    defense's settings mean the same for both.
    """
    marks = targets.to(logits.dtype)
    return binary_cross_entropy_with_logits(logits, marks, reduction="none").sum(1)


def makes_adversarial_examples(defense: Defense) -> bool:
    """Say whether a defense overrides `adversarial_examples`."""
    return type(defense).adversarial_examples is not Defense.adversarial_examples


def share_of(rows: int, share: float) -> int:
    """Count a share of some rows, rounded up, but not for a mere error of floating point."""
    return math.ceil(round(share * rows, 9))
