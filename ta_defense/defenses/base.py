"""What a defense is, and what it sees of a training step."""

from dataclasses import dataclass
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict
from torch import Tensor
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase


@dataclass(frozen=True, kw_only=True)
class Step:
    """One batch and its forward pass, which all defenses share."""

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    batch: BatchEncoding
    targets: Tensor
    is_adversarial: Tensor
    """(batch,) True for the rows that an attack made."""
    logits: Tensor
    representations: Tensor
    embeddings: Tensor | None
    """(batch, length, width), if any defense has `needs_embeddings`."""


class Defense(BaseModel):
    """A change to the training loss. A subclass's fields are its settings in a recipe."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    needs_embeddings: ClassVar[bool] = False
    """Whether `loss` differentiates against `Step.embeddings`."""

    def for_family(self, family: str) -> Self:
        """This defense with its defaults filled in for `lstm`, `cnn` or `transformer`."""
        return self

    def loss(self, step: Step, loss: Tensor) -> Tensor:
        """The loss to minimise, given the task's loss as earlier defenses left it."""
        return loss
